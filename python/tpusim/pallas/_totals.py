"""Lets a tuning run rank its points by the time of the whole function."""

from collections.abc import Sequence
from pathlib import Path

from tpusim import errors
from tpusim._executable import Document
from tpusim._sweep import Sweep
from tpusim.pallas._points import Traced, Work
from tpusim.pallas._target import Target
from tpusim.pallas.xla.estimate import Estimate, JobTimer, estimate

# The simulator ranks reports by their time_us, so that holds the total until the ranking is done. This key of a report
# meanwhile holds its own time, and what its point gains.
_SET_ASIDE = "set_aside"


def with_totals(
    results: Sequence[Document], traced: Sequence[Traced], target: Target, time_jobs: JobTimer, folder: Path
) -> list[Document]:
    """`results` are the points' errors or reports, and empty where a point has no kernel."""
    plans = {
        number: work.around
        for number, work in enumerate(traced)
        if isinstance(work, Work) and work.around and "error" not in results[number]
    }
    estimates = dict(zip(plans, estimate(list(plans.values()), target.machine, folder, time_jobs), strict=True))
    return [_with_total(result, estimates[n]) if n in estimates else result for n, result in enumerate(results)]


def _with_total(kernels: Document, around: Estimate) -> Document:
    report = kernels or around.slowest_report
    if not report:
        return errors.to_document(errors.InputError("the function has no kernel, and no operation that takes time"))
    total_us = kernels.get("time_us", 0) + around.time_us
    gains = {"total_us": total_us, "operations": around.operations, "untimed": around.untimed}
    return {**report, "time_us": total_us, _SET_ASIDE: [report["time_us"], gains]}


def separate_totals(sweep: Sweep) -> None:
    """Gives each report its own time back. The point's time_us stays the one that it was ranked by."""
    bests = [group.get(key) for group in sweep.groups for key in ("best", "best_upstream")]
    for point in [sweep.document["best"], *sweep.points, *filter(None, bests)]:
        if _SET_ASIDE in (point.get("report") or {}):
            point["report"]["time_us"], gains = point["report"].pop(_SET_ASIDE)
            point.update(gains)
