"""Expressions of the kernel language, as they are put together."""

import dataclasses
import enum
import math
from collections.abc import Sequence

Shape = tuple[int, ...]


class Binding(enum.IntEnum):
    """How tightly an expression holds together, in Python's order."""

    CONDITIONAL = enum.auto()
    NOT = enum.auto()
    COMPARISON = enum.auto()
    OR = enum.auto()
    XOR = enum.auto()
    AND = enum.auto()
    SHIFT = enum.auto()
    SUM = enum.auto()
    PRODUCT = enum.auto()
    UNARY = enum.auto()
    CALL = enum.auto()
    NAME = enum.auto()


@dataclasses.dataclass(frozen=True)
class Value:
    """A constant, scalar or tile.

    Mosaic reshapes and broadcasts at every turn, mostly to undo it at the next. So both are put off until a use needs
    them: `text` has the shape `held`, is to be reshaped to `compact`, and then to be broadcast to `shape`.
    """

    text: str
    dtype: str
    binding: Binding = Binding.NAME
    is_tile: bool = False
    held: Shape = ()
    compact: Shape = ()
    shape: Shape = ()
    constant: float | None = None
    is_truth: bool = False  # an integer that is known to be 0 or 1

    @staticmethod
    def tile(text: str, dtype: str, shape: Shape, binding: Binding = Binding.CALL) -> "Value":
        return Value(text, dtype, binding, True, shape, shape, shape)

    @staticmethod
    def of(number: float, dtype: str = "i32") -> "Value":
        text = "(inf - inf)" if math.isnan(number) else repr(number)
        return Value(text, dtype, Binding.UNARY if text.startswith("-") else Binding.NAME, constant=number)

    @property
    def repeats(self) -> bool:
        return math.prod(self.compact) != math.prod(self.shape)

    def within(self, binding: int) -> str:
        """The text, fit to be an operand of an operator that binds so tightly."""
        return self.text if self.binding >= binding else f"({self.text})"

    def broadcast(self, shape: Shape) -> "Value":
        return dataclasses.replace(self, shape=shape)

    def as_scalar(self) -> "Value":
        """An integer or truth value, brought to the scalar core if it is in a tile."""
        if not self.is_tile:
            return self
        if self.dtype == "bool":
            return Value(f"int({self.text}) != 0", self.dtype, Binding.COMPARISON)
        return Value(f"int({self.text})", self.dtype, Binding.CALL)

    def reshaped(self, shape: Shape) -> "Value":
        if shape == self.shape:
            return self
        if math.prod(self.compact) == 1:
            return dataclasses.replace(self, compact=(1,) * min(len(self.held), len(shape)), shape=shape)
        if _without_leading_ones(shape) == _without_leading_ones(self.shape):
            return dataclasses.replace(self, compact=self.compact[-len(shape) :], shape=shape)
        result = dataclasses.replace(self.whole() if self.repeats else self, compact=shape, shape=shape)
        # Whether a vector becomes a column before or after a comparison decides if the TPU's compiler takes it.
        return result.unbroadcast() if len(result.held) == 1 and shape[-1] == 1 else result

    def unbroadcast(self) -> "Value":
        """For a use that broadcasts by itself."""
        if self.held == self.compact:
            return self.broadcast(self.compact)
        return Value.tile(f"{self.within(Binding.CALL)}.reshape({self.compact})", self.dtype, self.compact)

    def whole(self) -> "Value":
        """A tile whose text has the full shape."""
        if not self.is_tile:
            return Value.tile(f"full({self.shape}, {self.text}, {self.dtype})", self.dtype, self.shape)
        if not self.repeats:
            return dataclasses.replace(self, compact=self.shape).unbroadcast()
        return Value.tile(f"broadcast({self.unbroadcast().text}, {self.shape})", self.dtype, self.shape)


def _without_leading_ones(shape: Shape) -> Shape:
    return _without_leading_ones(shape[1:]) if shape[:1] == (1,) else shape


ZERO = Value.of(0)


def add_offsets(a: Value, b: Value) -> Value:
    if a.constant is not None and b.constant is not None:
        return Value.of(a.constant + b.constant)
    if 0 in (a.constant, b.constant):
        return a if b.constant == 0 else b
    return Value(f"{a.within(Binding.SUM)} + {b.within(Binding.PRODUCT)}", "i32", Binding.SUM)


@dataclasses.dataclass(frozen=True)
class Span:
    """What a reference takes from one axis of its buffer."""

    start: Value
    size: int  # the most, if there is a `count`
    step: int = 1
    count: Value | None = None  # a size that is only known at run time
    dropped: bool = False

    def text(self, extent: int) -> str:
        if self.dropped:
            return self.start.text
        if self.count is not None:
            return f"ds({self.start.text}, {self.count.text}, most={self.size})"
        if self.step != 1:
            return f"ds({self.start.text}, {self.size}, {self.step})"
        whole = self.start.constant == 0 and self.size == extent
        return ":" if whole else f"ds({self.start.text}, {self.size})"


@dataclasses.dataclass(frozen=True)
class Reference:
    """A part of a named buffer. Slices of slices are folded into one subscript."""

    name: str
    dtype: str
    extents: Shape
    spans: tuple[Span, ...]
    tensor: str | None = None  # the HBM tensor that it is a view of

    @staticmethod
    def to(name: str, dtype: str, shape: Shape, tensor: str | None = None) -> "Reference":
        return Reference(name, dtype, shape, tuple(Span(ZERO, size) for size in shape), tensor)

    @property
    def axes(self) -> list[Span]:
        return [span for span in self.spans if not span.dropped]

    @property
    def shape(self) -> Shape:
        return tuple(span.size for span in self.axes)

    def with_axes(self, axes: Sequence[Span]) -> "Reference":
        rest = iter(axes)
        return dataclasses.replace(self, spans=tuple(span if span.dropped else next(rest) for span in self.spans))

    def part(self, spans: Sequence[Span]) -> "Reference":
        pairs = zip(self.axes, spans, strict=True)
        return self.with_axes([dataclasses.replace(new, start=add_offsets(old.start, new.start)) for old, new in pairs])

    def _subscript(self) -> str:
        parts = [span.text(extent) for span, extent in zip(self.spans, self.extents, strict=True)]
        while parts[-1:] == [":"]:
            parts.pop()
        return ", ".join(parts)

    @property
    def view(self) -> str:
        return f"{self.name}.at[{self._subscript()}]" if self._subscript() else self.name

    @property
    def contents(self) -> str:
        return f"{self.name}[{self._subscript() or '...'}]"
