"""Translates the operations that allocate buffers and take views of them."""

from tpusim.pallas.rules.registry import rule
from tpusim.pallas.translate.dtypes import BITS
from tpusim.pallas.translate.mosaic import DYNAMIC, Op, Type
from tpusim.pallas.translate.references import declare_scratch, dropping
from tpusim.pallas.translate.values import Reference, Shape, Span, Value
from tpusim.pallas.translate.writer import Writer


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
    counts = iter(writer.scalars(sizes))
    limits = _padded(reference) if op.type.in_hbm else reference.shape
    spans = []
    for start, size, most in zip(writer.scalars(starts), op.type.shape, limits, strict=True):
        # A reference is spelled out at each use, by when memory may have changed.
        count = writer.named(next(counts)) if size == DYNAMIC else None
        if count is not None and count.constant:  # only a run-time size can be 0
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


@rule("tpu.annotate", "memref.cast", "memref.memory_space_cast")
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
