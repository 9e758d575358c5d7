"""The values that JAX's collectives give. The simulator times them; see `xla/exchanges.py`."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from tpusim.pallas.mesh.chips import Axes, Mesh, joined, on, per_chip, piece, plain

Parameters = Mapping[str, Any]
# From the equation's parameters, and each operand as a list with an array for each chip of a group, to such a list.
Rule = Callable[..., Sequence[Any]]


class Collective(NamedTuple):
    traffic: str  # what travels on the links: a collective of the simulator's, or "permute"
    rule: Rule


def as_axes(names: Any) -> Axes:
    return tuple(names) if isinstance(names, tuple | list) else (names,)


def axes_of(parameters: Parameters) -> Axes:
    """Under vmap, a reduction may also name dimensions of its operand, by number."""
    names = as_axes(parameters["axes"] if "axes" in parameters else parameters["axis_name"])
    return [name for name in names if not isinstance(name, int)]


def groups_of(mesh: Mesh, parameters: Parameters) -> list[list[int]]:
    """The chips that exchange with each other."""
    axes = axes_of(parameters)
    parts = parameters.get("axis_index_groups") or [range(mesh.count(axes))]
    return [[group[position] for position in part] for group in mesh.groups(axes) for part in parts]


def pairs_of(parameters: Parameters, group: Sequence[int]) -> list[tuple[int, int]]:
    """The sources and targets of a ppermute. JAX counts them round the group."""
    return [(group[source % len(group)], group[target % len(group)]) for source, target in parameters["perm"]]


def reduced(operation: np.ufunc, arrays: Sequence[Any], dimensions: Sequence[int] = ()) -> Any:
    """Narrow floats are rounded once, at the end."""
    stack = np.stack(arrays)
    is_narrow = jnp.issubdtype(stack.dtype, jnp.floating) and stack.dtype.itemsize < 4
    axes = (0, *(dimension + 1 for dimension in dimensions))
    return np.asarray(operation.reduce(stack.astype(np.float32) if is_narrow else stack, axes)).astype(stack.dtype)


def _all_reduce(operation: np.ufunc, parameters: Parameters, arrays: Sequence[Any]) -> list[Any]:
    return [reduced(operation, arrays, [axis for axis in parameters["axes"] if isinstance(axis, int)])] * len(arrays)


def _reduce_scatter(operation: np.ufunc, parameters: Parameters, arrays: Sequence[Any]) -> list[Any]:
    total, dimension = reduced(operation, arrays), parameters["scatter_dimension"]
    pieces = np.split(total, len(arrays), dimension)
    return pieces if parameters["tiled"] else [part.squeeze(dimension) for part in pieces]


def _all_gather(parameters: Parameters, arrays: Sequence[Any]) -> list[Any]:
    dimension = parameters["all_gather_dimension"]
    parts = arrays if parameters["tiled"] else [plain(x)[(*[slice(None)] * dimension, None)] for x in arrays]
    return [joined(parts, dimension)] * len(arrays)


def _all_to_all(parameters: Parameters, arrays: Sequence[Any]) -> list[Any]:
    count, cut, along = len(arrays), parameters["split_axis"], parameters["concat_axis"]
    return [joined([piece(array, cut, target, count) for array in arrays], along) for target in range(count)]


def _ragged_all_to_all(_: Parameters, *operands: Sequence[Any]) -> list[Any]:
    arrays, outputs, starts, sizes, places, _received = ([np.asarray(x) for x in operand] for operand in operands)
    results = [output.copy() for output in outputs]
    for array, *runs in zip(arrays, starts, sizes, places, strict=True):
        for number, (start, size, place) in enumerate(zip(*runs, strict=True)):
            results[number * len(results) // len(runs[0])][place : place + size] = array[start : start + size]
    return results


def _permute(parameters: Parameters, arrays: Sequence[Any]) -> list[Any]:
    sent = {target: arrays[source] for source, target in pairs_of(parameters, range(len(arrays)))}
    return [sent[target] if target in sent else jnp.zeros_like(array) for target, array in enumerate(arrays)]


def _reductions(traffic: str, rule: Rule, operations: Mapping[str, np.ufunc]) -> dict[str, Collective]:
    rules = {names: Collective(traffic, functools.partial(rule, operation)) for names, operation in operations.items()}
    return {name: collective for names, collective in rules.items() for name in names.split()}


_AT_ONCE = {
    **_reductions(
        "all_reduce",
        _all_reduce,
        {
            "psum psum_invariant unreduced_psum": np.add,
            "pmax unreduced_pmax": np.maximum,
            "pmin unreduced_pmin": np.minimum,
            "pxor": np.bitwise_xor,
        },
    ),
    **_reductions(
        "reduce_scatter",
        _reduce_scatter,
        {"reduce_scatter unreduced_reduce_scatter": np.add, "pmax_scatter": np.maximum, "pmin_scatter": np.minimum},
    ),
    **dict.fromkeys(
        ("all_gather", "all_gather_invariant", "all_gather_reduced"), Collective("all_gather", _all_gather)
    ),
    "all_to_all": Collective("all_to_all", _all_to_all),
    "ragged_all_to_all": Collective("all_to_all", _ragged_all_to_all),
    "ppermute": Collective("permute", _permute),
}
# By the name of the primitive. One that starts in the background is done at once here.
COLLECTIVES = _AT_ONCE | {f"{name}_start": collective for name, collective in _AT_ONCE.items()}


def apply(name: str, parameters: Parameters, operands: Sequence[Any], groups: Sequence[Sequence[int]]) -> Any:
    results: dict[int, Any] = {}
    for group in groups:
        arrays = ([on(chip, operand) for chip in group] for operand in operands)
        results.update(zip(group, COLLECTIVES[name].rule(parameters, *arrays), strict=True))
    return per_chip(results)
