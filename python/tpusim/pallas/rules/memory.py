"""Translates loads, stores and DMAs."""

import dataclasses

from tpusim.pallas.rules.expressions import infix
from tpusim.pallas.rules.registry import rule
from tpusim.pallas.rules.semaphores import address
from tpusim.pallas.translate.copies import copy_of
from tpusim.pallas.translate.dtypes import is_float
from tpusim.pallas.translate.mosaic import Op, Variable
from tpusim.pallas.translate.references import dropping
from tpusim.pallas.translate.values import Binding, Reference, Shape, Span, Value
from tpusim.pallas.translate.writer import Writer


def _window(writer: Writer, op: Op, base: Variable, starts: list[Variable], shape: Shape) -> Reference:
    """The part that a vector is loaded from or stored to, less the leading axes of size 1."""
    reference = writer.reference(base)
    shape = (1,) * (len(starts) - len(shape)) + shape
    steps = op.integers("strides") or [1] * len(shape)
    parts = zip(writer.scalars(starts), shape, steps, strict=True)
    part = reference.part([Span(start, size, step) for start, size, step in parts])
    return dropping(part, [size == 1 and axis < len(shape) - 2 for axis, size in enumerate(shape)])


@rule("vector.load", "tpu.strided_load")
def _load(writer: Writer, op: Op) -> Value:
    part = _window(writer, op, op.operands[0], op.operands[1:], op.type.shape)
    return Value.tile(part.contents, part.dtype, part.shape).reshaped(op.type.shape)


@rule("tpu.vector_store", "tpu.strided_store", "vector.store")
def _store(writer: Writer, op: Op) -> None:
    stored, base, *rest = op.operands
    starts, masks = rest[: len(base.type.shape)], rest[len(base.type.shape) :]
    part = _window(writer, op, base, starts, stored.type.shape)
    value = writer.value(stored).reshaped(part.shape)
    if op.attributes.get("add") == "true":
        value = infix(Value.tile(part.contents, part.dtype, part.shape), "+", value)
    if masks:
        mask = writer.value(masks[0]).reshaped(part.shape).whole()
        writer.emit(f"store({part.view}, {value.unbroadcast().text}, {mask.text})")
    else:
        writer.emit(f"{part.contents} = {value.unbroadcast().text}")


def _element(writer: Writer, base: Variable, indices: list[Variable]) -> str:
    spans = [Span(index, 1, dropped=True) for index in writer.scalars(indices)]
    return writer.reference(base).part(spans).contents


@rule("memref.load")
def _load_scalar(writer: Writer, op: Op) -> Value:
    text = _element(writer, op.operands[0], op.operands[1:])
    return Value(text, op.type.dtype, Binding.CALL, is_tile=is_float(op.type.dtype))


@rule("memref.store")
def _store_scalar(writer: Writer, op: Op) -> None:
    stored, base, *indices = op.operands
    value = writer.value(stored) if is_float(stored.type.dtype) else writer.scalar(stored)
    writer.emit(f"{_element(writer, base, indices)} = {value.unbroadcast().text}")


def _bounded(reference: Reference, other: Reference) -> Reference:
    """A run-time size can be no more than either end of the copy holds."""
    if len(reference.shape) != len(other.shape):
        return reference
    pairs = zip(reference.axes, other.shape, strict=True)
    return reference.with_axes([dataclasses.replace(s, size=min(s.size, most)) if s.count else s for s, most in pairs])


@rule("tpu.enqueue_dma")
def _start_copy(writer: Writer, op: Op) -> None:
    copy = copy_of(op)
    source, target, received = map(writer.reference, (copy.source, copy.target, copy.received))
    if source.tensor and copy.target.type.space == "smem":
        writer.tables.add(source.tensor)
    ends = f"{_bounded(source, target).view}, {_bounded(target, source).view}"
    if copy.sent is None:
        writer.emit(f"start_copy({ends}, {received.view})")
    else:
        semaphores = f"{writer.reference(copy.sent).view}, {received.view}"
        writer.emit(f"start_remote_copy({ends}, {semaphores}{address(writer, copy.chip, copy.core)})")


@rule("tpu.wait_dma", "tpu.wait_dma2")
def _wait_for_copy(writer: Writer, op: Op) -> None:
    copy = copy_of(op)
    source, target, received = map(writer.reference, (copy.source, copy.target, copy.received))
    writer.emit(f"wait_copy({_bounded(target, source).view}, {received.view})")
