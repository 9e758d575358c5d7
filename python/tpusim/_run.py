"""Runs one job."""

import dataclasses
import itertools
import shutil
import sys
import traceback
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tpusim import _executable, _jobs
from tpusim._executable import Document
from tpusim._page import Viewable
from tpusim.errors import CompilerWarning, VerificationError


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result(Viewable):
    """`report` is what `tpusim run --json` prints. `outputs` is empty after a timing-only run; floats are float32."""

    report: Document
    outputs: dict[str, NDArray[Any]]
    _workspace: _jobs.Workspace  # holds the arrays that the report's job names

    @property
    def time_us(self) -> float:
        return float(self.report["time_us"])

    def _write_page(self, file: Path) -> None:
        # The timeline is recorded only on demand, by running again. It needs no values.
        mode = [] if self.report["verification"] else ["--timing-only"]
        _executable.query(["run", "-", *mode, "--html", file], _jobs.to_json(self.report["job"]))

    def __repr__(self) -> str:
        report = self.report
        return f"<{report['kernel']} on {report['chip']['name']}: {self.time_us:.1f} us, bound by {report['bound']}>"


def check_verification(report: Document, result: object) -> None:
    found = report.get("verification")  # a model's report has none
    if not found or found["passed"]:
        return
    lines = [f"{report['kernel']} differs from its expected outputs. {found['text']}"]
    lines += [f"  {pattern}" for pattern in found["patterns"]]
    lines += [f"  {e['output']}{e['index']} is {e['got']}, not {e['expected']}" for e in found["worst"]]
    raise VerificationError("\n".join(lines), result)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """At the user's line, however deep in the package or in JAX it arises."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    depth = sum(1 for _ in itertools.takewhile(lambda name: name.startswith(("tpusim.", "jax.")), modules))
    warnings.warn(message, category, stacklevel=depth + 1)


def warnings_of(report: Document) -> list[tuple[str, type[Warning]]]:
    pairs = zip(report["warnings"], report["warning_details"], strict=True)
    return [(text, CompilerWarning if about["source"] == "tpu_compiler" else UserWarning) for text, about in pairs]


def run(
    job: _jobs.Job,
    inputs: Mapping[str, Any] | None = None,
    *,
    timing_only: bool = False,
    verify: bool = True,
    check: bool = True,
) -> Result:
    """Compiles, simulates and verifies a job: a dict, a job file's path or a kernel's name.

    `inputs` adds to the job's own. In both, and in `expected`, a tensor may be a NumPy, JAX or PyTorch array.
    `check=False` switches off the checks for races and uninitialised data.
    """
    staged = _jobs.stage(job, inputs)
    saved = staged.workspace.path / "outputs"
    flags: list[str | Path] = ["--timing-only"] if timing_only else ["--save-outputs", saved]
    if not verify and not timing_only:
        flags.append("--no-verify")
    if not check:
        flags.append("--no-check")
    report = _executable.query(["run", *staged.arguments, *flags], staged.text, messages="printed")
    for message, category in warnings_of(report):
        warn(message, category)

    outputs = {file.stem: np.load(file) for file in sorted(saved.glob("*.npy"))}
    shutil.rmtree(saved, ignore_errors=True)
    result = Result(report, outputs, staged.workspace)
    check_verification(report, result)
    return result
