"""The operations of one computation, such as a function or the body of a loop, as XLA sees them."""

import dataclasses
import enum
import math
from collections.abc import Hashable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

Shape = tuple[int, ...]
# An array's dimensions in the order of its memory, so the last runs along the lanes. None leaves the choice to XLA.
Layout = tuple[int, ...] | None

LANES = 128
BITS = {"f32": 32, "bf16": 16, "fp8_e4m3": 8, "fp4_e2m1": 4, "i32": 32, "i16": 16, "i8": 8, "i4": 4, "bool": 8}


class Kind(enum.Enum):
    """The comments say what a node's `detail` holds."""

    BUFFER = enum.auto()  # its layout. It is in memory once its inputs are: an argument, or the result of a kernel.
    UNTIMED = enum.auto()  # nothing. It is a buffer whose making is not timed.
    STORE = enum.auto()  # the layout in which its input must be in memory
    UPDATE = enum.auto()  # nothing. Its input is written over a part of a buffer.
    CONSTANT = enum.auto()  # the value of all its elements
    IOTA = enum.auto()  # the dimension that it counts along
    CONVERT = enum.auto()  # nothing
    ELEMENTWISE = enum.auto()  # a Formula
    BROADCAST = enum.auto()  # for each dimension of its input, its own
    TRANSPOSE = enum.auto()  # the same
    RESHAPE = enum.auto()  # nothing
    SLICE = enum.auto()  # whatever tells it from other slices of its size
    JOIN = enum.auto()  # the dimension along which its inputs follow each other
    REDUCE = enum.auto()  # a Contraction
    PRODUCT = enum.auto()  # a Contraction
    COLLECTIVE = enum.auto()  # an Exchange
    INDEXED = enum.auto()  # the Rows that a gather or a scatter moves


@dataclasses.dataclass(frozen=True)
class Formula:
    """An expression of the kernel language, with {0} for its first operand."""

    text: str
    operand_types: tuple[str, ...]
    result_type: str


@dataclasses.dataclass(frozen=True)
class Contraction:
    """The result's dimensions are numbered from 0, and those that are summed over continue the count."""

    operand_dims: tuple[tuple[int, ...], ...]
    summed: Shape
    method: str  # "sum", "max" or "min" for a reduction; a product's precision


@dataclasses.dataclass(frozen=True)
class Rows:
    count: int
    width: int
    reads: bool
    writes: bool


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Node:
    kind: Kind
    name: str  # of the JAX primitive that it comes from, if any
    shape: Shape
    dtype: str  # a key of BITS
    inputs: tuple["Node", ...]
    detail: Any

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def layout(self) -> Layout:
        return self.detail if self.kind in (Kind.BUFFER, Kind.STORE) else None

    @property
    def bits(self) -> int:
        return self.size * BITS[self.dtype]


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Node] = []  # each after its inputs
        self.results: list[Node] = []  # whatever none of these needs is dead code
        self._by_value: dict[Hashable, Node] = {}

    def add(
        self, kind: Kind, name: str, shape: Sequence[int], dtype: str, inputs: Sequence[Node] = (), detail: Any = None
    ) -> Node:
        """Equal operations on the same inputs share a node, as after common subexpression elimination."""
        node = Node(kind, name, tuple(shape), dtype, tuple(inputs), detail)
        key = node if kind in (Kind.BUFFER, Kind.UNTIMED) else (kind, name, node.shape, dtype, node.inputs, detail)
        if self._by_value.setdefault(key, node) is node:
            self.nodes.append(node)
        return self._by_value[key]

    def buffer(self, aval: Any, layout: Layout = None, after: Sequence[Node] = ()) -> Node:
        return self.add(Kind.BUFFER, "", shape_of(aval), type_of(aval), after, layout)

    def stored(self, node: Node, layout: Layout = None) -> Node:
        return self.add(Kind.STORE, "", node.shape, node.dtype, [node], layout)


def shape_of(aval: Any) -> Shape:
    return tuple(getattr(aval, "shape", ()))  # a token has none


def type_of(aval: Any) -> str:
    """A type of the kernel language that takes the same time. Wider types count as 32 bits."""
    dtype = getattr(aval, "dtype", None)
    if dtype is None or jnp.issubdtype(dtype, jax.dtypes.extended):
        return "i32"
    if dtype == jnp.bool_:
        return "bool"
    if jnp.issubdtype(dtype, jnp.integer):
        return f"i{min(max(jnp.iinfo(dtype).bits, 4), 32)}"
    bits = jnp.finfo(dtype).bits if jnp.issubdtype(dtype, jnp.inexact) else 32
    return {4: "fp4_e2m1", 8: "fp8_e4m3", 16: "bf16"}.get(bits, "f32")


def working_type(dtype: str) -> str:
    """XLA widens what it loads to 32 bits, and narrows only what it stores."""
    return "i32" if dtype == "bool" or dtype.startswith("i") else "f32"


def row_major(shape: Shape) -> tuple[int, ...]:
    return tuple(range(len(shape)))


def compact_layout(shape: Shape) -> tuple[int, ...]:
    """XLA's default on a TPU: row-major, unless another dimension would leave fewer lanes empty."""
    dims = row_major(shape)
    if not dims or 0 in shape:
        return dims
    lane = min(reversed(dims), key=lambda dim: -shape[dim] % LANES / shape[dim])
    return (*(dim for dim in dims if dim != lane), lane)
