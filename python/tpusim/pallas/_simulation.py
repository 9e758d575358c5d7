"""Runs kernel calls on the simulator, and keeps their reports."""

import dataclasses
import itertools
import json
import linecache
import os
import threading
import weakref
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tpusim
from tpusim import _jobs
from tpusim._executable import Document
from tpusim._page import Viewable
from tpusim.pallas._calls import Call, write_job
from tpusim.pallas._page import write_function_page
from tpusim.pallas._target import Target
from tpusim.pallas.tracing.turns import Turn

Folder = str | os.PathLike[str] | None


class Simulation(Viewable):
    """The kernel calls that have run."""

    def __init__(self) -> None:
        self.calls: list[tpusim.Result] = []
        """One for each kernel call, in order."""
        self.sources: list[str] = []
        """Each call in the kernel language."""
        self._workspace = _jobs.Workspace()  # holds the files that the calls' jobs name

    @property
    def reports(self) -> list[Document]:
        return [call.report for call in self.calls]

    @property
    def time_us(self) -> float:
        """Of all the kernel calls together."""
        return sum(call.time_us for call in self.calls)

    @property
    def document(self) -> Document:
        """What `python -m tpusim.pallas --json` prints."""
        return {"format": 1, "kind": "function", "time_us": self.time_us, "reports": self.reports}

    def _summary(self) -> str:
        return f"{self.time_us:.1f} us in kernels"

    def __repr__(self) -> str:
        return "\n".join([self._summary(), *(f"  {call!r}" for call in self.calls)])

    def _write_page(self, file: Path) -> None:
        write_function_page(file, self.document)


def _write_job_file(stem: Path, job: Mapping[str, Any]) -> Path:
    """Beside the files that it names, so that their folder can be moved."""
    file = Path(f"{stem}.json")
    file.write_text(json.dumps(job, indent=2, default=lambda path: path.name) + "\n")
    return file


def _quote_notebook_cells(report: Document) -> None:
    """A cell is not a file, so only this process has its text."""
    for line in report["lines"]:
        line["text"] = line["text"] or linecache.getline(line["file"], line["line"]).strip()


class Recorder:
    """Runs calls, and adds each to a simulation. Several threads may use it."""

    def __init__(self, simulation: Simulation, target: Target, save: Folder) -> None:
        self.target = target
        self._simulation = simulation
        self._is_saved = save is not None
        self._folder = simulation._workspace.path if save is None else Path(save).absolute()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._numbers = itertools.count()
        self._places: MutableMapping[Turn, int] = weakref.WeakKeyDictionary()
        self._lock = threading.Lock()

    def _run(self, call: Call, timing_only: bool) -> tpusim.Result:
        stem = self._folder / f"{next(self._numbers)}_{call.kernel.name}"
        machine = self.target.machine(call.job_mesh)
        job = write_job(stem, call.job_kernel.source, call.inputs, machine, call.vmem_limit_mib)
        result = tpusim.run(_write_job_file(stem, job), timing_only=timing_only, verify=False, check=self.target.check)
        _quote_notebook_cells(result.report)
        return result

    def _add(self, call: Call, result: tpusim.Result, turn: Turn | None = None) -> None:
        """Of the chips that each make a turn's call by themselves, the slowest stays on record."""
        calls = self._simulation.calls
        with self._lock:
            place = len(calls) if turn is None else self._places.setdefault(turn, len(calls))
            if place == len(calls):
                calls.append(result)
                self._simulation.sources.append(call.job_kernel.source)
            elif result.time_us > calls[place].time_us:
                calls[place] = result

    def run(self, call: Call, timing_only: bool) -> Mapping[str, Any]:
        """Returns the outputs by name, or none if it only timed the call."""
        with_values = call.has_values and not timing_only
        call = call if with_values else call.for_timing()
        result = self._run(call, not with_values)
        self._add(call, result)
        return result.outputs

    def run_and_release(self, call: Call, turn: Turn | None) -> Mapping[str, Any]:
        """Keeps only the arrays that the call's page needs, as a script may make thousands of calls."""
        result = self._run(call, timing_only=False)
        if not self._is_saved:
            for name in call.tensors.keys() - call.kernel.tables:
                Path(result.report["job"]["inputs"].pop(name)).unlink()
        self._add(call, dataclasses.replace(result, outputs={}), turn)
        return result.outputs
