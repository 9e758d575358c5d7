"""Translates the operations on the bits of words: bitcasts, packing, and the chip's random numbers."""

from tpusim.pallas.rules.expressions import bitcast, infix, typed
from tpusim.pallas.rules.registry import rule
from tpusim.pallas.translate.dtypes import BITS
from tpusim.pallas.translate.mosaic import Op, Type, parse_type
from tpusim.pallas.translate.references import declare_scratch
from tpusim.pallas.translate.values import ZERO, Binding, Value
from tpusim.pallas.translate.writer import Writer


def _texts(writer: Writer, op: Op) -> list[str]:
    return [value.whole().text for value in writer.values(op.operands)]


@rule("tpu.bitcast", "arith.bitcast")
def _bitcast(writer: Writer, op: Op) -> Value:
    value = writer.value(op.operands[0])
    if BITS[value.dtype] == BITS[op.type.dtype]:
        return bitcast(typed(value), op.type.dtype)
    return Value.tile(f"{value.whole().within(Binding.CALL)}.bitcast({op.type.dtype})", op.type.dtype, op.type.shape)


@rule("tpu.pack_elementwise")
def _pack(writer: Writer, op: Op) -> Value:
    narrow = parse_type(op.attributes["target_type"]).dtype
    return Value.tile(f"pack([{', '.join(_texts(writer, op))}], {narrow})", op.type.dtype, op.type.shape)


@rule("tpu.unpack_elementwise")
def _unpack(writer: Writer, op: Op) -> Value:
    words = writer.value(op.operands[0])
    words = bitcast(words.whole(), f"i{BITS[words.dtype]}")
    narrow = parse_type(op.attributes["source_type"]).dtype
    return Value.tile(f"unpack({words.text}, {op.integer('index')}, {narrow})", op.type.dtype, op.type.shape)


def _generator(writer: Writer) -> str:
    """The chip's generator has a state, and the language's has none. So SMEM holds two seeds and a count of draws."""
    if writer.generator is None:
        writer.generator = declare_scratch(writer, "generator", Type("i32", (3,), "smem"))
    return writer.generator.name


@rule("tpu.prng_set_seed_32")
def _seed(writer: Writer, op: Op) -> None:
    first, *rest = writer.values(op.operands)
    second = rest[0] if rest else ZERO
    for seed in rest[1:]:
        second = infix(infix(second, "*", Value.of(1_000_003)), "+", seed)
    for index, value in enumerate((first, second, ZERO)):
        writer.emit(f"{_generator(writer)}[{index}] = {value.text}")


@rule("tpu.prng_random_bits")
def _random_bits(writer: Writer, op: Op) -> Value:
    state = _generator(writer)
    text = f"random_bits({op.type.shape}, {state}[0], {state}[1], {state}[2])"
    bits = writer.named(Value.tile(text, op.type.dtype, op.type.shape), "bits")
    writer.emit(f"{state}[2] += 1")
    return bits


@rule("tpu.stochastic_convert")
def _round_stochastically(writer: Writer, op: Op) -> Value:
    text = f"stochastic_round({', '.join(_texts(writer, op))}, {op.type.dtype})"
    return Value.tile(text, op.type.dtype, op.type.shape)
