"""Traces a function to a jaxpr, and reads and evaluates its equations."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
from jax._src import core, source_info_util
from jax._src.interpreters import partial_eval
from jax._src.state import discharge

from tpusim.pallas.tracing.device import Device
from tpusim.pallas.translate.mosaic import Place

KERNEL_PRIMITIVES = ("pallas_call", "mpmd_map")

Equation = core.JaxprEqn
Literal = core.Literal
# JAX 0.10 wraps a jaxpr and its constants in a ClosedJaxpr. Later releases keep the constants in the jaxpr.
Jaxpr = Any

_PACKAGE = Path(__file__).parents[2]


def is_known(value: Any) -> bool:
    return not isinstance(value, jax.ShapeDtypeStruct)


def unknown(variable: Any) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(variable.aval.shape, variable.aval.dtype)


def opened(jaxpr: Jaxpr) -> tuple[Jaxpr, Sequence[Any]]:
    """The jaxpr itself, and the values of its constants."""
    return getattr(jaxpr, "jaxpr", jaxpr), getattr(jaxpr, "consts", ())


def trace(device: Device, function: Callable[..., Any], arguments: Sequence[Any]) -> tuple[Jaxpr, Any]:
    """The function's jaxpr, free of mutable references, and the structure of its result."""
    with device.present():
        jaxpr, result = jax.make_jaxpr(function, return_shape=True)(*arguments)
        if opened(jaxpr)[0].is_high:  # such a jaxpr has primitives that would hide a kernel until they are expanded
            jaxpr = partial_eval.lower_jaxpr2(jaxpr)
        return _without_references(jaxpr), jax.tree.structure(result)


def _without_references(jaxpr: Jaxpr) -> Jaxpr:
    """Turns `core_map`, which works on references, into a kernel call that takes and returns arrays."""
    if not any(eqn.primitive.name in ("core_map", "new_ref", "empty_ref") for eqn in walk(jaxpr)):
        return jaxpr
    return discharge.discharge_state(jaxpr)


def implementation(eqn: Equation) -> Jaxpr:
    """The jaxpr of what the equation does, for a primitive that JAX implements with others."""
    return jax.make_jaxpr(lambda *operands: eqn.primitive.impl(*operands, **eqn.params))(*(v.aval for v in eqn.invars))


def walk(jaxpr: Jaxpr) -> Iterator[Equation]:
    for eqn in jaxpr.eqns:
        yield from nested(eqn)


def nested(eqn: Equation) -> Iterator[Equation]:
    """The equation and all those inside it, short of the bodies of kernels."""
    yield eqn
    if eqn.primitive.name not in KERNEL_PRIMITIVES:
        for inner in core.jaxprs_in_params(eqn.params):
            yield from walk(inner)


def argument_names(jaxpr: core.Jaxpr) -> dict[Any, str]:
    pairs = zip(jaxpr.invars, jaxpr.debug_info.arg_names or (), strict=False)
    return {variable: name for variable, name in pairs if name.isidentifier()}


def place_of(traceback: Any) -> Place | None:
    frame = source_info_util.user_frame(traceback)
    return Place(frame.file_name, frame.start_line) if frame and not _is_ours(frame.file_name) else None


def _is_ours(file: str) -> bool:
    return file.startswith(f"{_PACKAGE}/")


def where(eqn: Equation) -> str:
    return str(place_of(eqn.source_info.traceback) or "the function")


def with_places(value: Any, outer: Any) -> Any:
    """Gives the equations inside library functions such as jnp.where, which have no line, that of their caller."""
    if type(value) is tuple:
        return tuple(with_places(item, outer) for item in value)
    if not isinstance(value, core.Jaxpr):
        is_closed = type(value).__name__ == "ClosedJaxpr"
        return value.replace(jaxpr=with_places(value.jaxpr, outer)) if is_closed else value
    equations = []
    for eqn in value.eqns:
        info = eqn.source_info if place_of(eqn.source_info.traceback) else eqn.source_info.replace(traceback=outer)
        parameters = {key: with_places(item, info.traceback) for key, item in eqn.params.items()}
        equations.append(eqn.replace(source_info=info, params=parameters))
    return value.replace(eqns=equations)


def bind(primitive: core.Primitive, parameters: dict[str, Any], operands: Sequence[Any], traceback: Any) -> list[Any]:
    with source_info_util.user_context(traceback):
        results = primitive.bind(*operands, **primitive.get_bind_params(parameters))
    return list(results) if primitive.multiple_results else [results]


def compiled(equations: Sequence[Equation], inputs: Sequence[Any], outputs: Sequence[Any]) -> Callable[..., list[Any]]:
    """A function that runs equations on the host. Compiling them together is far quicker than one by one."""

    def function(*arguments: Any) -> list[Any]:
        known = dict(zip(inputs, arguments, strict=True))
        for eqn in equations:
            operands = [v.val if isinstance(v, Literal) else known[v] for v in eqn.invars]
            with eqn.ctx.manager:
                results = bind(eqn.primitive, eqn.params, operands, eqn.source_info.traceback)
            known.update(zip(eqn.outvars, results, strict=True))
        return [known[v] for v in outputs]

    return jax.jit(function)
