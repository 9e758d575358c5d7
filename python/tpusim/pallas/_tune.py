"""Sweeps the arguments from which a function is made. Tracing fixes block sizes, so each point is traced anew."""

import contextlib
import functools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

from tpusim import _jobs, _parallel, _shipping, _sweep, errors
from tpusim._executable import Document
from tpusim._run import warn, warnings_of
from tpusim.pallas import _points, _totals
from tpusim.pallas._calls import Call, write_job
from tpusim.pallas._target import Chip, Target, VmemLimit
from tpusim.pallas.translate.kernel import chain, suffix_of


def _jobs_for(calls: Sequence[Call], target: Target, stem: Path) -> list[Document]:
    """The last job times all the calls. Those before it check each call against a VMEM limit of its own."""

    def alone(index: int, call: Call) -> Document:
        machine = target.machine(call.job_mesh)
        return write_job(Path(f"{stem}_{index}"), call.job_kernel.source, call.inputs, machine, call.vmem_limit_mib)

    if len(calls) == 1:
        return [alone(0, calls[0])]
    limits = {call.vmem_limit_mib for call in calls}
    checks = [alone(index, call) for index, call in enumerate(calls) if len(limits) > 1]
    tables = {name + suffix_of(index): table for index, call in enumerate(calls) for name, table in call.inputs.items()}
    source = chain([call.job_kernel for call in calls])
    machine = target.machine(max((call.job_mesh for call in calls), key=lambda mesh: mesh.size))
    return [*checks, write_job(stem, source, tables, machine, "max" if checks else limits.pop())]


class _Runner(Protocol):
    def submit(self, job: Document, flags: Sequence[str]) -> Any: ...
    def result(self, future: Any) -> Document: ...


class _LocalRunner:
    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self._pool = pool

    def submit(self, job: Document, flags: Sequence[str]) -> Future[Document]:
        return self._pool.submit(_shipping.time_here, job, flags=flags)

    def result(self, future: Future[Document]) -> Document:
        return future.result()


@contextlib.contextmanager
def _runner(client: Any, jobs: int) -> Iterator[_Runner]:
    if client is not None:
        from tpusim.cluster import Dispatcher

        yield Dispatcher(client)
        return
    pool = ThreadPoolExecutor(jobs)
    try:
        yield _LocalRunner(pool)
    finally:
        pool.shutdown(cancel_futures=True)


def _time(traced: Sequence[_points.Traced], target: Target, runner: _Runner, folder: Path) -> list[Document]:
    """For each point, its report or its error. One without a kernel has neither."""
    flags = [] if target.check else ["--no-check"]

    def start(number: int, calls: list[Call]) -> list[Any]:
        jobs = _jobs_for(calls, target, folder / str(number)) if calls else []
        return [runner.submit(json.loads(_jobs.to_json(job)), flags=flags) for job in jobs]

    def outcome(started: list[Any] | str) -> Document:
        if isinstance(started, str):
            return errors.to_document(errors.InputError(started))
        documents = [runner.result(future) for future in started]
        return next((document for document in documents if "error" in document), documents[-1] if documents else {})

    started = [work if isinstance(work, str) else start(number, work.calls) for number, work in enumerate(traced)]
    return list(map(outcome, started))


def _time_all(runner: _Runner, jobs: Sequence[Document], flags: Sequence[str]) -> list[Document]:
    return list(map(runner.result, [runner.submit(job, flags=flags) for job in jobs]))


def _shown(value: Any) -> Any:
    """A value as the sweep's document can hold it."""
    try:
        return json.loads(_jobs.to_json(value))
    except errors.InputError:
        return getattr(value, "__name__", None) or str(value)


def _values(point: _points.Point) -> Document:
    values = point.values if point.case is None else {"case": point.case, **point.values}
    return {name: _shown(value) for name, value in values.items()}


def _job_count(jobs: int | None) -> int:
    if jobs is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(jobs, int) or jobs < 1:
        raise errors.InputError(f"jobs is {jobs!r}; give a number of processes, 1 or more")
    return jobs


def _warn_of_refused_winners(sweep: _sweep.Sweep) -> None:
    for best in filter(None, (group["best"] for group in sweep.groups)):
        for message, category in warnings_of(best["report"]):
            if category is errors.CompilerWarning:
                warn(f"at the best point, {best['values']}: {message}", category)


def tune(
    make_fn: Callable[..., Callable[..., Any]],
    space: Mapping[str, Iterable[Any]],
    *args: Any,
    cases: Mapping[str, Sequence[Any]] | None = None,
    kwargs: Mapping[str, Any] | None = None,
    chip: Chip | None = None,
    slice: str | None = None,
    vmem_limit_mib: VmemLimit = None,
    check: bool = True,
    rank_by: str = "time_us",
    jobs: int | None = None,
    client: Any = None,
) -> _sweep.Sweep:
    """Times `make_fn(**point)(*args, **kwargs)` at each point of the product of `space`.

    `cases` takes the place of `args`: each named list of arguments is tuned by itself, as one group of the sweep. The
    points are traced and timed on the Dask `client`, or else in up to `jobs` processes. A point that JAX or the kernel
    refuses is kept, with its reason. Several kernel calls are the stages of one report. `rank_by="total_us"` adds
    XLA's operations around the kernels to each point's time.
    """
    if rank_by not in ("time_us", "total_us"):
        raise errors.InputError(f'rank_by is {rank_by!r}; give "time_us" or "total_us"')
    arguments, jobs = _points.cases_of(args, cases), _job_count(jobs)
    points = _points.points_of(space, arguments)
    target = Target.of(chip, vmem_limit_mib, check, slice)
    tracer = _points.Tracer(make_fn, arguments, kwargs or {}, target, with_xla=rank_by == "total_us")
    traced = _parallel.map_with_help(tracer, points, jobs=jobs, client=client, essence=_points.essence)
    if all(isinstance(work, str) for work in traced):
        tracer.work(points[0])  # raises the refusal itself, with its traceback

    workspace = _jobs.Workspace()
    with _runner(client, jobs) as runner:
        results = _time(traced, target, runner, workspace.path)
        if tracer.with_xla:
            results = _totals.with_totals(results, traced, target, functools.partial(_time_all, runner), workspace.path)
    timed = [{"values": _values(point), "result": result} for point, result in zip(points, results, strict=True)]
    sweep = _sweep.rank(timed, workspace, group_by=() if cases is None else ("case",))
    _totals.separate_totals(sweep)
    _warn_of_refused_winners(sweep)
    return sweep
