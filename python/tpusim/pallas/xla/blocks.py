"""Tiles a loop nest: which axes run along a tile's rows and lanes, and how much of each a grid step takes."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from tpusim.pallas.xla.axes import Axis, extent, flat
from tpusim.pallas.xla.graph import BITS, LANES
from tpusim.pallas.xla.nest import Access, Contracted, Nest, Side

_VECTOR_WIDTH = 1024  # a long vector is folded into rows of this length
_MOST_TILES = 64  # in a grid step, as each is unrolled
_MOST_WORK = 2**25  # elements times operations in a grid step, which bounds the time that scheduling it takes
# Transfers overlap with work only if there are several steps, but a small transfer is mostly latency.
_ENOUGH_STEPS, _ENOUGH_BYTES = 8, 2**20


@dataclasses.dataclass(eq=False)
class Loop:
    """Axes that index the same arrays, and so can be stepped through as one."""

    axes: frozenset[Axis] = frozenset()
    size: int = 1
    is_summed: bool = False
    block: int = 1

    @property
    def steps(self) -> int:
        return -(-self.size // self.block)

    def indexes(self, access: Access) -> bool:
        return not self.axes.isdisjoint(access.axes)


class Plane(NamedTuple):
    rows: Loop
    lanes: Loop

    @property
    def flipped(self) -> "Plane":
        return Plane(self.lanes, self.rows)

    def is_across(self, access: Access) -> bool:
        """Whether the array lies transposed in memory. A change among the major axes is left to the DMAs."""
        if not self.lanes.indexes(access):
            return self.rows.indexes(access)
        return self.lanes.axes.isdisjoint(access.lane_axes) and not self.rows.axes.isdisjoint(access.lane_axes)


@dataclasses.dataclass(frozen=True)
class Tiling:
    planes: dict[Side, Plane]  # of the tiles on each side
    inner: list[Loop]  # those of the planes
    outer: list[Loop]  # a block has one tile for each of their elements

    @property
    def loops(self) -> list[Loop]:
        return [*self.outer, *self.inner]

    def loops_of(self, access: Access) -> list[Loop]:
        """One for each dimension of the array's tensor."""
        plane = self.planes[access.side]
        plane = plane.flipped if plane.is_across(access) else plane
        outer = [loop for loop in self.outer if loop.indexes(access)]
        return outer + [loop if loop.indexes(access) else Loop() for loop in plane]

    @property
    def accumulator(self) -> list[Loop]:
        return [*(loop for loop in self.outer if not loop.is_summed), *self.planes[Side.RESULT]]


def tile(nest: Nest, vmem_bytes: int) -> Tiling:
    contracted = nest.contracted
    tiling = _for_product(nest, contracted) if contracted and contracted.is_product else _for_vector_unit(nest)
    _grow_blocks(nest, tiling, vmem_bytes)
    return tiling


def _merged_loops(nest: Nest, apart: Sequence[Iterable[Axis]]) -> list[Loop]:
    """An axis in one of the sets `apart` is merged only with others of that set."""
    summed = flat(nest.contracted.summed) if nest.contracted else []
    sets = [set(axes) for axes in (summed, *apart, *(read.axes for read in nest.reads))]
    alike: defaultdict[Hashable, list[Axis]] = defaultdict(list)
    for axis in nest.output.axes + summed:
        alike[tuple(axis in axes for axes in sets)].append(axis)
    return [Loop(frozenset(axes), extent(axes), axes[0] in summed) for axes in alike.values()]


def _take_longest(loops: list[Loop], is_fit: Callable[[Loop], bool]) -> Loop:
    longest = max(filter(is_fit, loops), key=lambda loop: loop.size, default=Loop())
    loops[:] = [loop for loop in loops if loop is not longest]
    return longest


def _for_vector_unit(nest: Nest) -> Tiling:
    """The largest array gives the lanes. If another has other lanes, those are the rows, so a transpose turns it."""
    largest, *others = sorted([nest.output, *nest.reads], key=lambda access: -access.size)
    along = set(largest.lane_axes)
    turned = (x for x in others if along.isdisjoint(x.lane_axes) and not along.isdisjoint(x.axes))
    across = next((set(x.lane_axes) for x in turned), set())
    loops = _merged_loops(nest, [along, across])
    lanes = _take_longest(loops, lambda loop: not along or loop.axes <= along)
    rows = _take_longest(loops, lambda loop: not across or loop.axes <= across)
    if rows.size == 1 and lanes.size > _VECTOR_WIDTH:
        rows = dataclasses.replace(lanes, size=-(-lanes.size // _VECTOR_WIDTH))
        lanes.size = _VECTOR_WIDTH
    result = Plane(*(Loop() if loop.is_summed else loop for loop in (rows, lanes)))
    return Tiling({Side.RESULT: result, Side.LEFT: Plane(rows, lanes)}, [rows, lanes], loops)


def _for_product(nest: Nest, product: Contracted) -> Tiling:
    left, right = (set(flat(index)) for index in product.operand_indices)
    loops = _merged_loops(nest, [left, right])
    depth = _take_longest(loops, lambda loop: loop.is_summed and loop.axes <= left & right)
    m = _take_longest(loops, lambda loop: not loop.is_summed and loop.axes.isdisjoint(right))
    n = _take_longest(loops, lambda loop: not loop.is_summed and loop.axes.isdisjoint(left))
    planes = {Side.RESULT: Plane(m, n), Side.LEFT: Plane(m, depth), Side.RIGHT: Plane(depth, n)}
    for side, plane in planes.items():
        accesses = [access for access in (nest.output, *nest.reads) if access.side is side]
        if accesses and plane.is_across(max(accesses, key=lambda access: access.size)):
            planes[side] = plane.flipped
    return Tiling(planes, [m, n, depth], loops)


def _elements(loops: Iterable[Loop]) -> int:
    return math.prod(loop.block for loop in loops)


def _grow_blocks(nest: Nest, tiling: Tiling, vmem_bytes: int) -> None:
    """Doubles the shortest side of the tiles, and then their number, for as long as the buffers fit."""
    tensors = [(tiling.loops_of(access), BITS[access.dtype]) for access in (nest.output, *nest.reads)]
    is_product = nest.contracted is not None and nest.contracted.is_product

    def step_bytes() -> int:
        return sum(_elements(loops) * bits // 8 for loops, bits in tensors)

    def fits() -> bool:
        # Beside the double buffers there is a product's accumulator, or else room for one value in 32 bits.
        working = _elements(tiling.accumulator if is_product else tiling.loops)
        is_short = is_product or working * len(nest.nodes) <= _MOST_WORK
        return 2 * step_bytes() + 4 * working <= vmem_bytes and is_short and _elements(tiling.outer) <= _MOST_TILES

    def is_enough() -> bool:
        return math.prod(loop.steps for loop in tiling.loops) <= _ENOUGH_STEPS and step_bytes() >= _ENOUGH_BYTES

    for loop in tiling.inner:
        loop.block = min(loop.size, LANES)
    for group in (tiling.inner, tiling.outer[::-1]):
        growing = list(group)
        while growing and not is_enough():
            loop = min(growing, key=lambda loop: loop.block)
            before, loop.block = loop.block, min(2 * loop.block, loop.size)
            if loop.block == before or not fits():
                loop.block = before
                growing.remove(loop)
    for loop in tiling.loops:  # equal blocks, so that the last is not mostly padding
        unit = LANES if loop in tiling.inner else 1
        loop.block = min(-(-loop.size // (loop.steps * unit)) * unit, loop.size)
