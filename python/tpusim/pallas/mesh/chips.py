"""A mesh of chips, and the values that differ from one chip to the next."""

import dataclasses
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Axes = Sequence[Hashable]  # JAX lets anything name an axis


@dataclasses.dataclass(frozen=True)
class Mesh:
    """Its chips are numbered in row-major order, as Pallas's logical ids are. Without axes, it is one chip."""

    names: tuple[Hashable, ...] = ()
    sizes: tuple[int, ...] = ()

    @staticmethod
    def of(mesh: Any) -> "Mesh":
        """From one of JAX's, abstract or not."""
        return Mesh(tuple(mesh.axis_names), tuple(mesh.axis_sizes))

    @property
    def size(self) -> int:
        return math.prod(self.sizes)

    @property
    def document(self) -> dict[str, int]:
        """As a job gives it."""
        return {self.label(axis): size for axis, size in zip(self.names, self.sizes, strict=True) if size > 1}

    def label(self, axis: Hashable) -> str:
        """To a job, "chips" means all the axes together."""
        return "chips_" if axis == "chips" and self.count([axis]) < self.size else str(axis)

    def count(self, axes: Axes) -> int:
        return math.prod(self.sizes[self.names.index(axis)] for axis in axes)

    def position(self, chip: int, axes: Axes) -> int:
        """Along these axes together, of which the first is the major one."""
        position = 0
        for index in map(self.names.index, axes):
            position = position * self.sizes[index] + chip // math.prod(self.sizes[index + 1 :]) % self.sizes[index]
        return position

    def groups(self, axes: Axes) -> list[list[int]]:
        """The chips that differ only along these axes, each group in the order of their positions."""
        inner = [self.names.index(axis) for axis in axes]
        outer = [index for index in range(len(self.names)) if index not in inner]
        chips = np.arange(self.size).reshape(self.sizes).transpose(outer + inner)
        return list(chips.reshape(-1, self.count(axes)).tolist())

    def group_of(self, chip: int, axes: Axes) -> list[int]:
        return next(group for group in self.groups(axes) if chip in group)


@dataclasses.dataclass(frozen=True, eq=False)
class PerChip:
    """An array for each chip that runs the code at hand. Any other value is the same on all of them."""

    arrays: Mapping[int, Any]


def per_chip(arrays: Mapping[int, Any]) -> Any:
    """The one array itself if they all share it, so that what follows is computed once. Unknown if any is."""
    first, *others = arrays.values()
    unknown = (array for array in arrays.values() if isinstance(array, jax.ShapeDtypeStruct))
    return next(unknown, first if all(other is first for other in others) else PerChip(arrays))


def shared_if_equal(value: Any) -> Any:
    first, *others = value.arrays.values() if isinstance(value, PerChip) else [value]
    return first if all(other.tobytes() == first.tobytes() for other in others) else value


def on(chip: int, value: Any) -> Any:
    return value.arrays[chip] if isinstance(value, PerChip) else value


def only_on(chips: Iterable[int], value: Any) -> Any:
    return per_chip({chip: value.arrays[chip] for chip in chips}) if isinstance(value, PerChip) else value


def on_each(function: Callable[..., Sequence[Any]], values: Sequence[Any]) -> list[Any]:
    """The function's results. It is called once for all the chips that have the same arguments."""
    chips = next((value.arrays for value in values if isinstance(value, PerChip)), [0])
    keys = {chip: tuple(id(on(chip, value)) for value in values) for chip in chips}
    standing_for = {key: chip for chip, key in keys.items()}
    results = {key: function(*(on(chip, value) for value in values)) for key, chip in standing_for.items()}
    return by_result({chip: results[key] for chip, key in keys.items()})


def each(function: Callable[..., Any], *values: Any) -> Any:
    """`on_each`, for a function with one result."""
    return on_each(lambda *arrays: [function(*arrays)], values)[0]


def by_result(results: Mapping[int, Sequence[Any]]) -> list[Any]:
    """Turns a list of arrays for each chip into one list of values."""
    return [per_chip(dict(zip(results, arrays, strict=True))) for arrays in zip(*results.values(), strict=True)]


def is_key(array: Any) -> bool:
    return isinstance(array, jax.Array) and bool(jnp.issubdtype(array.dtype, jax.dtypes.prng_key))


def plain(array: Any) -> Any:
    """NumPy cuts and joins arrays without compiling anything, but cannot hold random keys."""
    return array if is_key(array) else np.asarray(array)


def joined(arrays: Sequence[Any], axis: int) -> Any:
    return (jnp if is_key(arrays[0]) else np).concatenate(arrays, axis)


def piece(array: Any, axis: int, index: int, count: int) -> Any:
    """One of `count` equal ones."""
    length = array.shape[axis] // count
    return plain(array)[(*[slice(None)] * axis, slice(index * length, (index + 1) * length))]
