"""Translates views of memory, loads, stores and DMAs."""

import dataclasses

from tpusim.pallas.rules.expressions import infix
from tpusim.pallas.rules.registry import rule
from tpusim.pallas.translate.dtypes import BITS, is_float
from tpusim.pallas.translate.mosaic import DYNAMIC, Op, Type, Variable
from tpusim.pallas.translate.references import declare_scratch, dropping
from tpusim.pallas.translate.values import Binding, Reference, Shape, Span, Value
from tpusim.pallas.translate.writer import Writer


def _addresses(writer: Writer, variables: list[Variable]) -> list[Value]:
    return [writer.scalar(variable) for variable in variables]


@rule("memref.alloca", "tpu.sem_alloc")
def _allocate(writer: Writer, op: Op) -> Reference:
    for entry in writer.released:
        if entry[0] == op.type:
            writer.released.remove(entry)
            return entry[1]
    return declare_scratch(writer, "done" if op.type.dtype == "semaphore" else "buffer", op.type)


def _padded(reference: Reference) -> Shape:
    """At least its shape in HBM, where a DMA of whole tiles may reach the padding of the last two axes."""
    rows = 8 * 32 // min(BITS[reference.dtype], 32)
    tile = (rows * 128,) if len(reference.shape) == 1 else (1,) * (len(reference.shape) - 2) + (rows, 128)
    return tuple(-(-size // multiple) * multiple for size, multiple in zip(reference.shape, tile, strict=False))


def _named(writer: Writer, view: str, base: Reference, declared: Type) -> Reference:
    name = writer.names.fresh("view")
    writer.emit(f"{name} = {view}")
    return Reference.to(name, declared.dtype, declared.shape, base.tensor)


@rule("tpu.memref_slice")
def _slice(writer: Writer, op: Op) -> Reference:
    (base,), starts, sizes = op.operand_groups()[:3]
    reference = writer.reference(base)
    counts = iter(_addresses(writer, sizes))
    limits = _padded(reference) if op.type.in_hbm else reference.shape
    spans = []
    for start, size, most in zip(_addresses(writer, starts), op.type.shape, limits, strict=True):
        # A reference is spelled out at each use, by when memory may have changed.
        count = writer.named(next(counts)) if size == DYNAMIC else None
        if count is not None and count.constant is not None:
            size, count = int(count.constant), None
        spans.append(Span(writer.named(start), most if count else size, count=count))
    part = reference.part(spans)
    # The TPU's compiler wants a run-time start aligned, but takes any constant index into the slice. A name keeps the
    # two apart.
    moves_in_tiles = any(span.start.constant is None for span in spans[-2:]) and op.type.space == "vmem"
    if moves_in_tiles and DYNAMIC not in op.type.shape and any("dma" not in user.name for user in op.results[0].users):
        return _named(writer, part.view, part, op.type)
    return part


@rule("tpu.memref_squeeze")
def _squeeze(writer: Writer, op: Op) -> Reference:
    kept, dropped = list(op.type.shape), []
    for size in reversed(op.operands[0].type.shape):
        dropped.append(kept[-1:] != [size])
        if not dropped[-1]:
            kept.pop()
    return dropping(writer.reference(op.operands[0]), dropped[::-1])


@rule("tpu.memref_reshape", "tpu.memref_bitcast")
def _reinterpret(writer: Writer, op: Op) -> Reference:
    base = writer.reference(op.operands[0])
    change = f"reshape({op.type.shape})" if op.name == "tpu.memref_reshape" else f"bitcast({op.type.dtype})"
    return _named(writer, f"{base.view}.{change}", base, op.type)


@rule("tpu.annotate", "memref.memory_space_cast")
def _same_memory(writer: Writer, op: Op) -> Reference:
    """What a kernel assumes about a reference's hazards only guides the TPU's compiler."""
    before, after = op.operands[0].type, op.type
    if before.space != after.space and not (before.in_hbm and after.in_hbm):
        raise op.unsupported(f"a cast from the memory space {before.space} to {after.space} is not supported")
    return writer.reference(op.operands[0])


@rule("tpu.memref_memory_space_is")
def _is_in_space(_: Writer, op: Op) -> Value:
    """An operand that may be anywhere is in HBM here."""
    declared = op.operands[0].type
    spaces = ("<any", "<hbm") if declared.in_hbm else (f"<{declared.space}>",)
    return Value.of(any(space in text for space in spaces for text in op.attributes.values()), "bool")


def _window(writer: Writer, op: Op, base: Variable, starts: list[Variable], shape: Shape) -> Reference:
    """The part that a vector is loaded from or stored to, less the leading axes of size 1."""
    reference = writer.reference(base)
    shape = (1,) * (len(starts) - len(shape)) + shape
    steps = op.integers("strides") or [1] * len(shape)
    parts = zip(_addresses(writer, starts), shape, steps, strict=True)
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
    spans = [Span(index, 1, dropped=True) for index in _addresses(writer, indices)]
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
    if len(op.operands) != 3:
        raise op.unsupported("tpu.enqueue_dma to another device or core is not supported; the simulator has one chip")
    source, target, semaphore = map(writer.reference, op.operands)
    if source.tensor and op.operands[1].type.space == "smem":
        writer.tables.add(source.tensor)
    writer.emit(f"start_copy({_bounded(source, target).view}, {_bounded(target, source).view}, {semaphore.view})")


@rule("tpu.wait_dma", "tpu.wait_dma2")
def _wait_for_copy(writer: Writer, op: Op) -> None:
    if len(op.operands) != 3:
        raise op.unsupported(f"{op.name} for another device or core is not supported; the simulator has one chip")
    if op.name == "tpu.wait_dma":  # since JAX 0.12
        source, target, semaphore = map(writer.reference, op.operands)
    else:
        semaphore, source, target = map(writer.reference, op.operands)
    writer.emit(f"wait_copy({_bounded(target, source).view}, {semaphore.view})")
