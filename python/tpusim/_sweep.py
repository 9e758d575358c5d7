"""Sweeps a job, on this machine or a Dask cluster."""

import dataclasses
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tpusim import _executable, _jobs, _winners
from tpusim._executable import Document
from tpusim._page import Viewable
from tpusim._run import check_verification, warn
from tpusim.errors import VerificationError


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Sweep(Viewable):
    """`document` is what `tpusim sweep --json` prints."""

    document: Document
    _workspace: _jobs.Workspace  # holds the files that the points' jobs name

    @property
    def points(self) -> list[Document]:
        return list(self.document["points"])

    @property
    def best(self) -> Document:
        return dict(self.document["best"])

    @property
    def groups(self) -> list[Document]:
        """The best point for each combination of the swept keys that are not tilings."""
        return list(self.document["groups"])

    @property
    def winners(self) -> list[Document]:
        """For each group, the values of its best point and that point's time."""
        return [_winners.row(group) for group in self.groups]

    def save_winners(self, file: str | os.PathLike[str]) -> None:
        """As JSON or CSV, by the end of the file's name."""
        _winners.save(self.winners, Path(file))

    def _write_page(self, file: Path) -> None:
        saved = self._workspace.path / "sweep.json"
        saved.write_text(_jobs.to_json(self.document))
        _executable.execute(["view", saved, "--no-open", "-o", file])

    def __repr__(self) -> str:
        report = self.best["report"]
        time = f"{report['step_ms']:.1f} ms" if "step_ms" in report else f"{report['time_us']:.1f} us"
        time = f"{self.best['total_us']:.1f} us in all" if "total_us" in self.best else time
        return f"<{len(self.points)} points; the best is {self.best['values']}: {time}>"


def sweep(
    job: _jobs.Job,
    client: Any = None,
    *,
    inputs: Mapping[str, Any] | None = None,
    timing_only: bool = False,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    time_limit: float | None = None,
) -> Sweep:
    """Times every point of the job's `sweep`, or else of the kernel's tiling candidates, and verifies the best.

    The points run on the Dask `client`, or else in `jobs` local processes. The folder `out` keeps each finished point,
    so that the same call resumes. `time_limit` is in seconds, for each point and for verifying the best.
    """
    staged = _jobs.stage(job, inputs)
    arguments: list[str | Path] = ["sweep", *staged.arguments, *["--timing-only"] * timing_only]
    if jobs is not None:
        arguments += ["--jobs", str(jobs)]
    if out is not None:
        arguments += ["--out", Path(out)]
    if time_limit is not None:
        arguments += [f"--time-limit={time_limit}"]
    messages: _executable.Messages = "live" if sys.stderr.isatty() else "dropped"
    if client is None:
        document = _executable.query(arguments, staged.text, messages=messages)
    else:
        from tpusim.cluster import Dispatcher

        document = _executable.query_as_runner(arguments, staged.text, Dispatcher(client).answer, messages=messages)
    swept = Sweep(document, staged.workspace)
    check_verification(swept.best["report"], swept)
    if problem := swept.best.get("verification_error"):
        message = f"the best point could not be verified: {problem['message']}"
        if problem["kind"] == VerificationError.kind:
            raise VerificationError(message, swept)
        warn(message)
    return swept


def rank(timed: Sequence[Document], workspace: _jobs.Workspace, group_by: Sequence[str] = ()) -> Sweep:
    """Makes a sweep of points that have been timed already. Those that agree in the keys `group_by` form a group."""
    file = workspace.path / "points.json"
    file.write_text(_jobs.to_json({"points": timed, "group_by": group_by}))
    return Sweep(_executable.query(["sweep", "--rank", file]), workspace)
