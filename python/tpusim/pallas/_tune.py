"""Sweeps the arguments from which a function is made. Tracing fixes block sizes, so each point is traced anew."""

import itertools
import json
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

from tpusim import _jobs, _shipping, _sweep, errors
from tpusim._executable import Document
from tpusim.pallas import _calls
from tpusim.pallas.translate.kernel import chain, suffix_of

MOST_POINTS = 100_000


def _points(space: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    choices = {}
    for name, values in space.items():
        choices[name] = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
        if not choices[name]:
            raise errors.InputError(f"{name} is {values!r}; give a list of values to try, such as [256, 512]")
    count = math.prod(map(len, choices.values()))
    if not choices or count > MOST_POINTS:
        raise errors.InputError(
            f"the sweep has {count if choices else 0} points; name arguments that give from 1 to {MOST_POINTS}, "
            'as in {"block_q": [256, 512]}'
        )
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def _jobs_for(calls: Sequence[_calls.Call], target: _calls.Target, stem: Path) -> list[Document]:
    """The last job times all the calls. Those before it check each call against a VMEM limit of its own."""

    def alone(index: int, call: _calls.Call) -> Document:
        inputs = call.stored(call.tables)
        return _calls.write_job(Path(f"{stem}_{index}"), call.kernel.source, inputs, target.chip, call.vmem_limit_mib)

    if len(calls) == 1:
        return [alone(0, calls[0])]
    limits = {call.vmem_limit_mib for call in calls}
    checks = [alone(index, call) for index, call in enumerate(calls) if len(limits) > 1]
    tables = {
        name + suffix_of(index): table
        for index, call in enumerate(calls)
        for name, table in call.stored(call.tables).items()
    }
    source = chain([call.kernel for call in calls])
    return [*checks, _calls.write_job(stem, source, tables, target.chip, "max" if checks else limits.pop())]


def _kernel_calls(function: Callable[..., Any], arguments: Sequence[Any], target: _calls.Target) -> list[_calls.Call]:
    calls: list[_calls.Call] = []

    def note(call: _calls.Call) -> dict[str, Any]:
        calls.append(call)
        return {}

    _calls.evaluate(function, arguments, target, note)
    return calls


class _Runner(Protocol):
    def submit(self, job: Document) -> Any: ...
    def result(self, future: Any) -> Document: ...


class _LocalRunner:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(os.cpu_count())

    def submit(self, job: Document) -> Future[Document]:
        return self._pool.submit(_shipping.time_here, job)

    def result(self, future: Future[Document]) -> Document:
        return future.result()


def _runner(client: Any) -> _Runner:
    if client is None:
        return _LocalRunner()
    from tpusim.cluster import Dispatcher

    return Dispatcher(client)


def _outcome(runner: _Runner, started: list[Any] | Exception) -> Document:
    if isinstance(started, Exception):
        return errors.to_document(errors.InputError(str(started) or repr(started)))
    documents = [runner.result(future) for future in started]
    return next((document for document in documents if "error" in document), documents[-1])


def _shown(value: Any) -> Any:
    """A value as the sweep's document can hold it."""
    try:
        return json.loads(_jobs.to_json(value))
    except errors.InputError:
        return getattr(value, "__name__", None) or str(value)


def tune(
    make_fn: Callable[..., Callable[..., Any]],
    space: Mapping[str, Iterable[Any]],
    *args: Any,
    chip: _calls.Chip = "v5e",
    vmem_limit_mib: float | str | None = None,
    client: Any = None,
) -> _sweep.Sweep:
    """Times `make_fn(**point)(*args)` at each point of the product of `space`, on this machine or a Dask `client`.

    A point that JAX or the kernel refuses is kept, with its reason. Several kernel calls are the stages of one report.
    """
    points = _points(space)
    target = _calls.Target.of(chip, vmem_limit_mib)
    workspace = _jobs.Workspace()
    runner = _runner(client)
    started: list[list[Any] | Exception] = []
    for number, point in enumerate(points):
        try:
            calls = _kernel_calls(make_fn(**point), args, target)
        except Exception as refusal:
            started.append(refusal)
        else:
            jobs = _jobs_for(calls, target, workspace.path / str(number))
            started.append([runner.submit(json.loads(_jobs.to_json(job))) for job in jobs])
    refusals = [entry for entry in started if isinstance(entry, Exception)]
    if len(refusals) == len(points):
        raise refusals[0]

    timed = [
        {"values": {name: _shown(value) for name, value in point.items()}, "result": _outcome(runner, entry)}
        for point, entry in zip(points, started, strict=True)
    ]
    return _sweep.rank(timed, workspace)
