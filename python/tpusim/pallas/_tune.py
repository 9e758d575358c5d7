"""Sweeps the arguments from which a function is made. Tracing fixes block sizes, so each point is traced anew."""

import contextlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

from tpusim import _jobs, _parallel, _shipping, _sweep, errors
from tpusim._executable import Document
from tpusim._run import warn, warnings_of
from tpusim.pallas import _points
from tpusim.pallas._calls import Call, write_job
from tpusim.pallas._target import Chip, Target, VmemLimit
from tpusim.pallas.translate.kernel import chain, suffix_of


def _jobs_for(calls: Sequence[Call], target: Target, stem: Path) -> list[Document]:
    """The last job times all the calls. Those before it check each call against a VMEM limit of its own."""

    def alone(index: int, call: Call) -> Document:
        return write_job(Path(f"{stem}_{index}"), call.kernel.source, call.inputs, target.chip, call.vmem_limit_mib)

    if len(calls) == 1:
        return [alone(0, calls[0])]
    limits = {call.vmem_limit_mib for call in calls}
    checks = [alone(index, call) for index, call in enumerate(calls) if len(limits) > 1]
    tables = {name + suffix_of(index): table for index, call in enumerate(calls) for name, table in call.inputs.items()}
    source = chain([call.kernel for call in calls])
    return [*checks, write_job(stem, source, tables, target.chip, "max" if checks else limits.pop())]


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
    """For each point, its report or its error."""
    flags = [] if target.check else ["--no-check"]

    def start(number: int, calls: list[Call]) -> list[Any]:
        jobs = _jobs_for(calls, target, folder / str(number))
        return [runner.submit(json.loads(_jobs.to_json(job)), flags=flags) for job in jobs]

    def outcome(started: list[Any] | str) -> Document:
        if isinstance(started, str):
            return errors.to_document(errors.InputError(started))
        documents = [runner.result(future) for future in started]
        return next((document for document in documents if "error" in document), documents[-1])

    started = [calls if isinstance(calls, str) else start(number, calls) for number, calls in enumerate(traced)]
    return list(map(outcome, started))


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
    chip: Chip = "v5e",
    vmem_limit_mib: VmemLimit = None,
    check: bool = True,
    jobs: int | None = None,
    client: Any = None,
) -> _sweep.Sweep:
    """Times `make_fn(**point)(*args, **kwargs)` at each point of the product of `space`.

    `cases` takes the place of `args`: each named list of arguments is tuned by itself, as one group of the sweep. The
    points are traced and timed on the Dask `client`, or else in up to `jobs` processes. A point that JAX or the kernel
    refuses is kept, with its reason. Several kernel calls are the stages of one report.
    """
    arguments, jobs = _points.cases_of(args, cases), _job_count(jobs)
    points = _points.points_of(space, arguments)
    tracer = _points.Tracer(make_fn, arguments, kwargs or {}, Target.of(chip, vmem_limit_mib, check))
    traced = _parallel.map_with_help(tracer, points, jobs=jobs, client=client, essence=_points.essence)
    if all(isinstance(calls, str) for calls in traced):
        tracer.calls(points[0])  # raises the refusal itself, with its traceback

    workspace = _jobs.Workspace()
    with _runner(client, jobs) as runner:
        results = _time(traced, tracer.target, runner, workspace.path)
    timed = [{"values": _values(point), "result": result} for point, result in zip(points, results, strict=True)]
    sweep = _sweep.rank(timed, workspace, group_by=() if cases is None else ("case",))
    _warn_of_refused_winners(sweep)
    return sweep
