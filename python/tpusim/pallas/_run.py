"""Runs a JAX function, with each of its kernel calls on the simulator."""

import dataclasses
import json
import linecache
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tpusim
from tpusim import _jobs
from tpusim._executable import Document
from tpusim._page import Viewable
from tpusim.pallas import _calls


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result(Viewable):
    output: Any
    """What the function returns. An array that was not computed is a `jax.ShapeDtypeStruct`."""
    calls: list[tpusim.Result]
    """One for each kernel call, in order."""
    sources: list[str]
    """Each call in the kernel language."""
    not_timed: dict[str, int]
    """The operations around the calls, which ran in JAX, and how often."""
    _workspace: _jobs.Workspace

    @property
    def reports(self) -> list[Document]:
        return [call.report for call in self.calls]

    @property
    def time_us(self) -> float:
        """Of all the kernel calls together."""
        return sum(call.time_us for call in self.calls)

    def _summary(self) -> str:
        outside = ", ".join(f"{name} x{count}" for name, count in self.not_timed.items())
        return f"{self.time_us:.1f} us in kernels" + (f"; not timed: {outside}" if outside else "")

    def __repr__(self) -> str:
        return "\n".join([self._summary(), *(f"  {call!r}" for call in self.calls)])

    def _write_page(self, file: Path) -> None:
        max(self.calls, key=lambda call: call.time_us).save_html(file)

    def _repr_html_(self) -> str:
        slowest = {call.report["kernel"]: call for call in sorted(self.calls, key=lambda call: call.time_us)}
        return f"<p>{self._summary()}</p>" + "".join(call._repr_html_() for call in reversed(slowest.values()))


def _write_job_file(stem: Path, job: Mapping[str, Any]) -> Path:
    """Beside the files that it names, so that their folder can be moved."""
    file = Path(f"{stem}.json")
    file.write_text(json.dumps(job, indent=2, default=lambda path: path.name) + "\n")
    return file


def _quote_notebook_cells(report: Document) -> None:
    """A cell is not a file, so only this process has its text."""
    for line in report["lines"]:
        line["text"] = line["text"] or linecache.getline(line["file"], line["line"]).strip()


def run(
    fn: Callable[..., Any],
    *args: Any,
    chip: _calls.Chip = "v5e",
    timing_only: bool = False,
    vmem_limit_mib: float | str | None = None,
    save: str | os.PathLike[str] | None = None,
) -> Result:
    """Calls `fn(*args)` as if on `chip`. A kernel whose inputs come from a `jax.ShapeDtypeStruct` is only timed.

    `vmem_limit_mib` replaces the kernels' own limits and the chip's. The folder `save` gets each call's translated
    source, inputs and job, even if the call fails.
    """
    target = _calls.Target.of(chip, vmem_limit_mib)
    workspace = _jobs.Workspace()
    folder = workspace.path if save is None else Path(save).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    calls: list[tpusim.Result] = []
    sources: list[str] = []

    def simulate(call: _calls.Call) -> Mapping[str, Any]:
        with_values = call.has_values and not timing_only
        stem = folder / f"{len(calls)}_{call.kernel.name}"
        sources.append(call.kernel.source)
        inputs = call.stored(call.tensors if with_values else call.tables)
        job = _calls.write_job(stem, sources[-1], inputs, target.chip, call.vmem_limit_mib)
        calls.append(tpusim.run(_write_job_file(stem, job), timing_only=not with_values, verify=False))
        _quote_notebook_cells(calls[-1].report)
        return calls[-1].outputs

    output, not_timed = _calls.evaluate(fn, args, target, simulate)
    return Result(output, calls, sources, dict(not_timed), workspace)
