"""Has the simulator time the groups of a plan."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tpusim import _shipping
from tpusim._executable import Document
from tpusim._run import warn
from tpusim.pallas.mesh.chips import Mesh
from tpusim.pallas.xla.exchanges import Exchange, time_exchange
from tpusim.pallas.xla.groups import Plan

_FLAGS = ("--no-check",)  # the kernels' values mean nothing
Machine = Callable[[Mesh], Document]  # the keys of a job that say what it runs on
JobTimer = Callable[[Sequence[Document], Sequence[str]], Iterable[Document]]  # from jobs and flags to reports or errors


@dataclasses.dataclass(frozen=True)
class Estimate:
    operations: list[Document]
    untimed: list[str]
    slowest_report: Document | None

    @property
    def time_us(self) -> float:
        return float(sum(operation["time_us"] for operation in self.operations))


def _time_here(jobs: Sequence[Document], flags: Sequence[str]) -> list[Document]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda job: _shipping.time_here(job, flags=flags), jobs))


def estimate(plans: Sequence[Plan], machine: Machine, folder: Path, time_jobs: JobTimer = _time_here) -> list[Estimate]:
    """Each distinct kernel is written to `folder` and timed once, however many groups and plans have it."""
    sources = list(dict.fromkeys(source for plan in plans for group in plan.groups for source, _ in group.kernels))
    jobs = []
    for number, source in enumerate(sources):
        file = folder / f"xla_{number}.tile"
        file.write_text(source, encoding="utf-8")
        jobs.append({**machine(Mesh()), "kernel": str(file), "vmem_limit_mib": "max"})
    results = dict(zip(sources, time_jobs(jobs, _FLAGS), strict=True))
    exchanges = dict.fromkeys(group.exchange for plan in plans for group in plan.groups if group.exchange)
    on_links = {x: time_exchange(x, machine(x.mesh), folder / "permute.tile") for x in exchanges}
    return [_estimate(plan, results, on_links) for plan in plans]


def _estimate(plan: Plan, results: dict[str, Document], on_links: dict[Exchange, Document]) -> Estimate:
    operations, untimed, reports = [], list(plan.untimed), []
    for group, count in plan.groups.items():
        timed = [(results[source], runs) for source, runs in group.kernels]
        timed += [(on_links[group.exchange], 1)] if group.exchange else []
        if error := next((result["error"] for result, _ in timed if "error" in result), None):
            warn(f"total_us leaves out {group.name}, as the simulator refuses it: {error['message']}")
            untimed.append(group.name)
            continue
        reports += [report for report, _ in timed if report["kind"] != "collective"]
        time_us = count * sum(runs * report["time_us"] for report, runs in timed)
        operations.append({"name": group.name, "kind": group.kind, "count": count, "time_us": time_us})
    return Estimate(operations, untimed, max(reports, key=lambda report: report["time_us"], default=None))
