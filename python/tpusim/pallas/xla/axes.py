"""The axes of a loop nest, and how they index an array through reshapes."""

import dataclasses
import math
from collections.abc import Iterable, Iterator

from tpusim.pallas.xla.graph import Shape


@dataclasses.dataclass(eq=False)
class Axis:
    size: int
    parts: tuple["Axis", ...] = ()  # once a reshape has split it: the major part and the minor


# For each dimension of an array, the axes that step through it, major first. They cover only a part of a sliced one.
Index = tuple[tuple[Axis, ...], ...]


def new_index(shape: Shape) -> Index:
    return tuple((Axis(size),) if size > 1 else () for size in shape)


def leaves(axes: Iterable[Axis]) -> list[Axis]:
    return [leaf for axis in axes for leaf in (leaves(axis.parts) if axis.parts else [axis])]


def flat(index: Iterable[tuple[Axis, ...]]) -> list[Axis]:
    return leaves(axis for axes in index for axis in axes)


def extent(axes: Iterable[Axis]) -> int:
    return math.prod(axis.size for axis in axes)


def _matching_runs(a: Shape, b: Shape) -> Iterator[tuple[list[int], list[int]]]:
    """The shortest runs of dimensions that hold the same elements in both shapes. Dimensions of 1 are in none."""
    rest_a, rest_b = ([dim for dim, size in enumerate(shape) if size > 1] for shape in (a, b))
    while rest_a:
        run_a, run_b = [rest_a.pop(0)], [rest_b.pop(0)]
        while excess := math.prod(a[dim] for dim in run_a) - math.prod(b[dim] for dim in run_b):
            run, rest = (run_b, rest_b) if excess > 0 else (run_a, rest_a)
            run.append(rest.pop(0))
        yield run_a, run_b


def _take(axes: list[Axis], size: int) -> tuple[Axis, ...] | None:
    """Removes the leading axes that span `size`, and splits the last of them if it must."""
    taken = []
    while size > 1:
        axis = axes.pop(0)
        if axis.size > size and axis.size % size == 0:
            axis.parts = (Axis(size), Axis(axis.size // size))
            axes.insert(0, axis.parts[1])
            axis = axis.parts[0]
        if size % axis.size:
            return None
        taken.append(axis)
        size //= axis.size
    return tuple(taken)


def reshaped(index: Index, shape: Shape, target: Shape) -> Index | None:
    """The index of the same elements in the shape `target`, unless that takes arithmetic, as from 6 x 4 to 4 x 6."""
    result: list[tuple[Axis, ...]] = [()] * len(target)
    for dims, target_dims in _matching_runs(shape, target):
        axes = flat(index[dim] for dim in dims)
        if len(target_dims) == 1:
            result[target_dims[0]] = tuple(axes)
            continue
        if extent(axes) != math.prod(shape[dim] for dim in dims):
            return None
        for dim in target_dims:
            if (taken := _take(axes, target[dim])) is None:
                return None
            result[dim] = taken
    return tuple(result)
