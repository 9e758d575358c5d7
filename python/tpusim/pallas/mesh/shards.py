"""Cuts arrays into the chips' shards as they enter a `shard_map`, and joins them as they leave."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tpusim.pallas.mesh import collectives
from tpusim.pallas.mesh.chips import Axes, Mesh, joined, on, per_chip, piece


def _cuts(spec: Any) -> Iterator[tuple[int, Axes]]:
    """Each dimension that a PartitionSpec cuts, and the mesh's axes that it is cut along."""
    for dimension, axes in enumerate(spec.partitions):
        if axes is not None:
            yield dimension, collectives.as_axes(axes)


def split(value: Any, spec: Any, mesh: Mesh, chips: Sequence[int]) -> Any:
    """An array that is still to be summed over some axes goes to the first chip of them, and the others get zeros."""
    cuts = list(_cuts(spec))
    made: dict[tuple[int, ...], Any] = {}  # chips with the same shard share one object

    def shard(chip: int) -> Any:
        array = on(chip, value)
        positions = [mesh.position(chip, axes) for _, axes in cuts]
        is_zero = mesh.position(chip, tuple(spec.unreduced)) > 0
        key = (id(array), is_zero, *positions)
        if key not in made:
            for (dimension, axes), position in zip(cuts, positions, strict=True):
                array = piece(array, dimension, position, mesh.count(axes))
            made[key] = np.zeros_like(array) if is_zero else array
        return made[key]

    return per_chip({chip: shard(chip) for chip in chips})


def join(value: Any, spec: Any, mesh: Mesh, chips: Sequence[int], left: Axes) -> Any:
    """Along the axes that are `left` but not in the spec, the chips are taken to agree, and the first is believed."""
    steps = [(axes, functools.partial(joined, axis=dimension)) for dimension, axes in _cuts(spec)]
    if spec.unreduced:
        steps.append((tuple(spec.unreduced), functools.partial(collectives.reduced, np.add)))
    named = {axis for axes, _ in steps for axis in axes}
    others = [axis for axis in left if axis not in named]

    def whole(chip: int, remaining: int) -> Any:
        if not remaining:
            return on(chip, value)
        axes, combine = steps[remaining - 1]
        return combine([whole(member, remaining - 1) for member in mesh.group_of(chip, axes)])

    groups = [group for group in mesh.groups([*named, *others]) if group[0] in chips]
    wholes = [whole(group[0], len(steps)) for group in groups]
    return per_chip({chip: array for group, array in zip(groups, wholes, strict=True) for chip in group})
