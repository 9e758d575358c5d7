"""Translates the operations that rearrange and reduce tiles."""

import math
from collections.abc import Sequence

from tpusim.pallas.rules.expressions import call, converted, infix
from tpusim.pallas.rules.registry import rule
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
    if set(op.integers("strides")) != {1}:
        raise op.unsupported("the TPU's compiler takes no slice of a vector with a step; put the step on the reference")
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


def transposed(value: Value, axes: Sequence[int]) -> Value:
    if list(axes) == sorted(axes):
        return value
    tile = value.whole()
    text = f"{tile.within(Binding.CALL)}.T" if len(axes) == 2 else f"transpose({tile.text}, {tuple(axes)})"
    return Value.tile(text, tile.dtype, tuple(tile.shape[axis] for axis in axes))


@rule("tpu.transpose", "vector.transpose")
def _transpose(writer: Writer, op: Op) -> Value:
    return transposed(writer.value(op.operands[0]), op.integers("permutation"))


@rule("tpu.dynamic_rotate")
def _roll(writer: Writer, op: Op) -> Value:
    stride = f", {op.integer('stride')}, {op.integer('stride_dimension')}" if "stride" in op.attributes else ""
    shift = writer.scalar(op.operands[1])
    return _result(op, f"roll({_whole(writer, op).text}, {shift.text}, {op.integer('dimension')}{stride})")


@rule("tpu.dynamic_gather")
def _gather(writer: Writer, op: Op) -> Value:
    source, indices = (value.whole() for value in writer.values(op.operands))
    return _result(op, f"gather({source.text}, {indices.text}, {op.integer('dimensions')})")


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
    function = "argmax" if "max" in op.attributes["kind"] else "argmin"
    value, axis = _whole(writer, op), op.integer("axis")
    indices = Value.tile(f"{function}({value.text}, {axis})", "i32", (*value.shape[:axis], 1, *value.shape[axis + 1 :]))
    return converted(indices, op.type.dtype).reshaped(op.type.shape)
