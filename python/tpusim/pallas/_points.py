"""The points of a tuning run, and the kernel calls that each makes."""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import jax

from tpusim.errors import InputError, Unsupported
from tpusim.pallas._calls import Call
from tpusim.pallas._function import evaluate
from tpusim.pallas._target import Target
from tpusim.pallas.tracing.device import stay_on_the_host
from tpusim.pallas.xla.groups import Plan, plan

MOST_POINTS = 100_000
# JAX's settings that change a trace, and that a script may have changed. Each is also a context manager.
_SETTINGS = (
    "default_matmul_precision",
    "default_prng_impl",
    "enable_x64",
    "numpy_dtype_promotion",
    "threefry_partitionable",
)

Cases = Mapping[Any, Sequence[Any]]  # the function's arguments by the case's name, which is None if there are no cases


class Work(NamedTuple):
    calls: list[Call]
    around: Plan | None  # XLA's operations, if they count


Traced = Work | str  # or why the point is refused


class Point(NamedTuple):
    case: Any
    values: dict[str, Any]


def cases_of(args: Sequence[Any], cases: Mapping[str, Any] | None) -> Cases:
    if cases is None:
        return {None: args}
    if args:
        raise InputError("both arguments and cases are given; put the arguments in each case")
    if not isinstance(cases, Mapping) or not cases or None in cases:
        raise InputError('cases is a dict from names to lists of arguments, as in {"short": [q, k, v]}')
    return {name: given if isinstance(given, list | tuple) else [given] for name, given in cases.items()}


def points_of(space: Mapping[str, Iterable[Any]], cases: Cases) -> list[Point]:
    choices = {}
    for name, values in space.items():
        choices[name] = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
        if not choices[name]:
            raise InputError(f"{name} is {values!r}; give a list of values to try, such as [256, 512]")
    if "case" in choices and None not in cases:
        raise InputError("case names the case of each point; give that argument another name")
    count = math.prod(map(len, choices.values())) * len(cases)
    if not choices or count > MOST_POINTS:
        raise InputError(
            f"the sweep has {count if choices else 0} points; name arguments that give from 1 to {MOST_POINTS}, "
            'as in {"block_q": [256, 512]}'
        )
    combinations = list(itertools.product(*choices.values()))
    return [Point(case, dict(zip(choices, values, strict=True))) for case in cases for values in combinations]


@dataclasses.dataclass(frozen=True)
class Tracer:
    """Holds all that tracing a point takes, so that another process can do it."""

    make_fn: Callable[..., Callable[..., Any]]
    cases: Cases
    kwargs: Mapping[str, Any]
    target: Target
    with_xla: bool = False
    settings: Mapping[str, Any] = dataclasses.field(
        default_factory=lambda: {name: getattr(jax, name).value for name in _SETTINGS}
    )

    def work(self, point: Point) -> Work:
        calls: list[Call] = []

        def note(call: Call) -> dict[str, Any]:
            calls.append(call.for_timing())
            return {}

        stay_on_the_host()  # this may be a worker's first use of JAX
        with contextlib.ExitStack() as stack:
            for name, value in self.settings.items():
                stack.enter_context(getattr(jax, name)(value))
            with self.target.device.present():
                function = self.make_fn(**point.values)
            _, program = evaluate(function, self.cases[point.case], self.kwargs, self.target, note)
            if len(counts := sorted({call.job_mesh.size for call in calls} - {1})) > 1:
                raise Unsupported(
                    f"the kernels use meshes of {counts[0]} and of {counts[1]} chips; tune each by itself"
                )
            if self.with_xla:
                return Work(calls, plan(program, self.target.fusion_mib))
        if not calls:
            raise InputError('the function calls no Pallas kernel; rank_by="total_us" times it all the same')
        return Work(calls, None)

    def __call__(self, point: Point) -> Traced:
        try:
            return self.work(point)
        except Exception as refusal:
            return str(refusal) or repr(refusal)


def essence(traced: Traced) -> list[object]:
    """What the time of a point depends on."""
    if isinstance(traced, str):
        return []
    calls = [
        (call.digest, call.mesh, call.vmem_limit_mib, [x.tobytes() for x in call.inputs.values()])
        for call in traced.calls
    ]
    return [*calls, traced.around]
