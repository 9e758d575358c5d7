"""Translates the operations that rearrange, reduce and multiply tiles."""

import dataclasses
import math
import re
from collections.abc import Sequence

from tpusim.pallas.rules.expressions import call, converted, infix, where
from tpusim.pallas.rules.registry import rule
from tpusim.pallas.translate import mosaic
from tpusim.pallas.translate.dtypes import BITS
from tpusim.pallas.translate.mosaic import Op
from tpusim.pallas.translate.values import Binding, Value
from tpusim.pallas.translate.writer import Writer

# By Mosaic's kind: the reduction, and the operation that joins its result to the starting value.
_REDUCTIONS = {"add": "sum", "maximumf": "max", "maxsi": "max", "minimumf": "min", "minsi": "min"}


def _whole(writer: Writer, op: Op) -> Value:
    return writer.value(op.operands[0]).whole()


def _result(op: Op, text: str) -> Value:
    return Value.tile(text, op.type.dtype, op.type.shape)


@rule("vector.broadcast", "vector.splat")
def _broadcast(writer: Writer, op: Op) -> Value:
    return writer.value(op.operands[0]).broadcast(op.type.shape)


@rule("vector.shape_cast", "tpu.reshape")
def _reshape(writer: Writer, op: Op) -> Value:
    return writer.value(op.operands[0]).reshaped(op.type.shape)


@rule("tpu.iota")
def _iota(_: Writer, op: Op) -> Value:
    axes = op.integers("dimensions") or op.integers("dimension")
    if len(axes) != 1:
        raise op.unsupported("tpu.iota over several axes is not supported; add up one iota for each")
    return converted(Value.tile(f"iota({op.type.shape}, {axes[0]})", "i32", op.type.shape), op.type.dtype)


@rule("tpu.bitcast", "arith.bitcast")
def _bitcast(writer: Writer, op: Op) -> Value:
    value = _whole(writer, op)
    return (
        value if value.dtype == op.type.dtype else _result(op, f"{value.within(Binding.CALL)}.bitcast({op.type.dtype})")
    )


def _joined(values: Sequence[Value], axis: int) -> str:
    texts = [value.whole().text for value in values]
    listed = f"[{texts[0]}] * {len(texts)}" if len(set(texts)) == 1 else f"[{', '.join(texts)}]"
    return f"concatenate({listed}, {axis})"


def _concatenated(op: Op, values: Sequence[Value]) -> Value:
    first, axis = values[0], op.integer("dimension")
    compact = (1,) * (len(first.shape) - len(first.compact)) + first.compact
    if len(values) == 1 or (all(value == first for value in values) and compact[axis] == 1):
        return first.broadcast(op.type.shape)
    return _result(op, _joined(values, axis))


@rule("tpu.concatenate")
def _concatenate(writer: Writer, op: Op) -> Value:
    return _concatenated(op, writer.values(op.operands))


@rule("tpu.repeat")
def _repeat(writer: Writer, op: Op) -> Value:
    return _concatenated(op, [writer.named(writer.value(op.operands[0]))] * op.integer("times"))


@rule("vector.extract_strided_slice")
def _slice(writer: Writer, op: Op) -> Value:
    value = _whole(writer, op)
    spans = zip(op.integers("offsets"), op.integers("sizes"), value.shape, strict=False)
    subscript = ", ".join(":" if size == extent else f"{start}:{start + size}" for start, size, extent in spans)
    return _result(op, f"{value.within(Binding.CALL)}[{subscript}]")


@rule("vector.extract")
def _extract(writer: Writer, op: Op) -> Value:
    value = writer.value(op.operands[0])
    if len(op.operands) > 1:
        raise op.unsupported("vector.extract at a run-time position is not supported; index the reference instead")
    if math.prod(value.shape) == math.prod(op.type.shape):
        return value.reshaped(op.type.shape)
    subscript = ", ".join(map(str, op.integers("static_position")))
    return _result(op, f"{value.whole().within(Binding.CALL)}[{subscript}]")


def _transposed(value: Value, axes: Sequence[int]) -> Value:
    if list(axes) == sorted(axes):
        return value
    tile = value.whole()
    text = f"{tile.within(Binding.CALL)}.T" if len(axes) == 2 else f"transpose({tile.text}, {tuple(axes)})"
    return Value.tile(text, tile.dtype, tuple(tile.shape[axis] for axis in axes))


@rule("tpu.transpose", "vector.transpose")
def _transpose(writer: Writer, op: Op) -> Value:
    return _transposed(writer.value(op.operands[0]), op.integers("permutation"))


@rule("tpu.dynamic_rotate")
def _roll(writer: Writer, op: Op) -> Value:
    if "stride" in op.attributes:
        raise op.unsupported("tpu.dynamic_rotate with a stride is not supported; roll each row by itself")
    shift = writer.scalar(op.operands[1], op, "the shift of a roll")
    return _result(op, f"roll({_whole(writer, op).text}, {shift.text}, {op.integer('dimension')})")


def _reduced(value: Value, kind: str, axis: int) -> Value:
    if value.shape[axis] == 1:
        return value
    shape = (*value.shape[:axis], 1, *value.shape[axis + 1 :])
    return Value.tile(f"reduce_{kind}({value.whole().text}, {axis})", value.dtype, shape)


@rule("vector.multi_reduction")
def _reduce(writer: Writer, op: Op) -> Value:
    value, start = writer.values(op.operands)
    name = op.attributes["kind"].removeprefix("#vector.kind<").removesuffix(">")
    if name not in _REDUCTIONS:
        raise op.unsupported(f"vector.multi_reduction of the kind {name} is not supported; sums, maxima and minima are")
    kind = _REDUCTIONS[name]
    for axis in sorted(op.integers("reduction_dims")):
        value = _reduced(value, kind, axis)
    value = value.reshaped(op.type.shape)

    half = 1 << BITS[value.dtype] - 1
    neutral = {"add": 0, "maximumf": -math.inf, "minimumf": math.inf, "maxsi": -half, "minsi": half - 1}
    if start.constant == neutral[name]:
        return value
    return infix(start, "+", value) if kind == "sum" else call(kind, start, value)


@rule("tpu.reduce_index")
def _index_of_extreme(writer: Writer, op: Op) -> Value:
    value, axis = writer.named(_whole(writer, op)), op.integer("axis")
    extreme = _reduced(value, "max" if "max" in op.attributes["kind"] else "min", axis)
    is_extreme = infix(infix(value, "==", extreme), "|", infix(value, "!=", value))
    positions = Value.tile(f"iota({value.shape}, {axis})", "i32", value.shape)
    return _reduced(where(is_extreme, positions, Value.of(value.shape[axis])), "min", axis).reshaped(op.type.shape)


@dataclasses.dataclass
class _Factor:
    """One operand of a product, and the role of each of its axes."""

    value: Value
    contracted: list[int]
    free: list[int]
    batch: list[int]

    def matrices(self, writer: Writer, contracted_first: bool) -> list[Value]:
        """One matrix for each entry of the batch. A transpose that the matrix unit can do is left to it."""
        stored_first = self.contracted < self.free if self.free else contracted_first
        groups = [self.batch, self.contracted, self.free] if stored_first else [self.batch, self.free, self.contracted]
        count, rows, columns = (math.prod(self.value.shape[axis] for axis in group) for group in groups)
        ordered = _transposed(self.value, [axis for group in groups for axis in group])
        if count == 1:
            matrices = [ordered.reshaped((rows, columns))]
        else:
            stack = writer.named(ordered.reshaped((count, rows, columns)).whole())
            matrices = [Value.tile(f"{stack.text}[{i}]", stack.dtype, (rows, columns)) for i in range(count)]
        return [_transposed(matrix, (0, 1) if stored_first == contracted_first else (1, 0)) for matrix in matrices]


@rule("tpu.matmul")
def _product(writer: Writer, op: Op) -> Value:
    a, b, start = writer.values(op.operands)
    axes = [mosaic.integers(text) for text in re.findall(r"\[.*?\]", op.attributes["dimension_numbers"])]
    left, right = _Factor(a, axes[0], axes[2], axes[5]), _Factor(b, axes[1], axes[3], axes[6])
    dtype = "i32" if a.dtype == "i8" and b.dtype == "i8" else "f32"
    if dtype == "f32" and (a.dtype.startswith("i") or b.dtype.startswith("i")):
        raise op.unsupported(
            f"a product of {a.dtype} and {b.dtype} is not supported; give it floats, or int8 on both sides"
        )

    products = []
    for x, y in zip(left.matrices(writer, False), right.matrices(writer, True), strict=True):
        shape = (x.shape[0], y.shape[1])
        if "fp32" in op.attributes.get("precision", ""):
            products.append(Value.tile(f'dot({x.whole().text}, {y.whole().text}, "highest")', dtype, shape))
        else:
            text = f"{x.whole().within(Binding.UNARY)} @ {y.whole().within(Binding.UNARY)}"
            products.append(Value.tile(text, dtype, shape, Binding.PRODUCT))
    result = products[0]
    if len(products) > 1:
        rows, columns = result.shape
        result = Value.tile(_joined([writer.named(p) for p in products], 0), dtype, (len(products) * rows, columns))

    # The result's axes, each as an operand and an axis of it: as computed, and as asked for.
    computed = [(0, axis) for axis in left.batch + left.free] + [(1, axis) for axis in right.free]
    wanted = zip(axes[4][::2], axes[4][1::2], strict=True)
    result = result.reshaped(tuple((a, b)[side].shape[axis] for side, axis in computed))
    result = converted(_transposed(result, [computed.index(axis) for axis in wanted]), op.type.dtype)
    return result if start.constant == 0 else infix(start, "+", result)
