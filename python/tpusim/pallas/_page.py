"""One page for all the kernel calls of a function. docs/viewer.md defines its document."""

from collections.abc import Sequence
from pathlib import Path

from tpusim import _executable, _jobs
from tpusim._executable import Document

MOST_TRACES = 16
MOST_EVENTS = 500_000  # in all the traces together, which a browser still opens in seconds


def _worth_tracing(reports: Sequence[Document]) -> set[int]:
    """Of the calls of one kernel on the same types, as in each layer of a model, only the slowest."""
    slowest: dict[tuple[str, ...], int] = {}
    for index, report in sorted(enumerate(reports), key=lambda pair: -pair[1]["time_us"]):
        types = (tensor["type"] for tensor in report["hbm"]["tensors"].values())
        slowest.setdefault((report["kernel"], *types), index)
    return set(list(slowest.values())[:MOST_TRACES])


def _trace_text(report: Document, events: int, folder: Path) -> str:
    file = folder / "trace.json"
    flags: list[str | Path] = ["--timing-only", "--no-check", "--trace", file, "--trace-limit", str(events)]
    _executable.query(["run", "-", *flags], _jobs.to_json(report["job"]))
    return file.read_text(encoding="utf-8")


def write_function_page(file: Path, document: Document) -> None:
    """Records the timelines by running the calls again, so the files that their jobs name must still exist."""
    reports = document["reports"]
    traced = _worth_tracing(reports)
    workspace = _jobs.Workspace()
    traces = (
        _trace_text(report, MOST_EVENTS // len(traced), workspace.path) if index in traced else "null"
        for index, report in enumerate(reports)
    )
    # The traces are spliced in as text: parsed, they would take ten times the memory.
    saved = workspace.path / "function.json"
    others = _jobs.to_json(document).removeprefix("{")
    saved.write_text(f'{{"traces": [{",".join(traces)}], {others}', encoding="utf-8")
    _executable.execute(["view", saved, "--no-open", "-o", file])
