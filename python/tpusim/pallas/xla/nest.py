"""A fusion as a loop nest: the arrays that it reads, what it computes from them, and the array that it writes."""

import dataclasses
import enum
from collections.abc import Sequence

from tpusim.pallas.xla.axes import Axis, Index, extent, flat, leaves
from tpusim.pallas.xla.graph import Formula, Kind, Layout, Node, Shape, compact_layout, row_major


class Side(enum.IntEnum):
    """Where a term stands: in an operand of the nest's reduction or product, or outside it."""

    RESULT = 0
    LEFT = 1
    RIGHT = 2


@dataclasses.dataclass(frozen=True, eq=False)
class Access:
    """An array in memory."""

    dtype: str
    shape: Shape
    layout: Layout
    index: Index
    in_vmem: bool
    side: Side = Side.RESULT

    @property
    def axes(self) -> list[Axis]:
        return flat(self.index)

    @property
    def size(self) -> int:
        return extent(self.axes)

    @property
    def lane_axes(self) -> list[Axis]:
        order = compact_layout(self.shape) if self.layout is None else self.layout
        return next((leaves(self.index[dim]) for dim in reversed(order) if self.index[dim]), [])

    def memory_orders(self) -> list[list[Axis]]:
        """The orders in which its axes may lie in memory."""
        layouts = [row_major(self.shape), compact_layout(self.shape)] if self.layout is None else [self.layout]
        return [flat(self.index[dim] for dim in layout) for layout in layouts]


@dataclasses.dataclass(frozen=True, eq=False)
class Constant:
    dtype: str


@dataclasses.dataclass(frozen=True, eq=False)
class Iota:
    axes: tuple[Axis, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Applied:
    formula: Formula
    operands: Sequence["Term"]


@dataclasses.dataclass(frozen=True, eq=False)
class Contracted:
    """A reduction or a product. A nest has at most one, and loops over its summed axes too."""

    node: Node
    operands: Sequence["Term"]
    operand_indices: Sequence[Index]
    summed: Index

    @property
    def is_product(self) -> bool:
        return self.node.kind is Kind.PRODUCT


Term = Access | Constant | Iota | Applied | Contracted


@dataclasses.dataclass(frozen=True)
class Nest:
    output: Access
    value: Term
    reads: Sequence[Access]
    contracted: Contracted | None
    nodes: Sequence[Node]  # that it fuses, each after its inputs

    @property
    def is_bitcast(self) -> bool:
        """Whether the output's bytes are in memory already, so that nothing runs."""
        moves = (Kind.BROADCAST, Kind.TRANSPOSE, Kind.RESHAPE, Kind.STORE)
        if not isinstance(self.value, Access) or any(node.kind not in moves for node in self.nodes):
            return False
        if self.output.layout is None:
            return self.value.size == self.output.size
        return any(order in self.value.memory_orders() for order in self.output.memory_orders())
