"""Translates the integer operations whose meaning in JAX is not the language's: unsigned ones, shifts and divisions.

A tile is bitcast to an unsigned type where it must be read as one. The scalar core has signed integers alone.
"""

import dataclasses

from tpusim.pallas.rules.expressions import bitcast, call, converted, infix, narrowed, typed, where, wrapped
from tpusim.pallas.rules.registry import rule
from tpusim.pallas.translate.dtypes import BITS
from tpusim.pallas.translate.mosaic import Op, Variable
from tpusim.pallas.translate.values import ZERO, Value
from tpusim.pallas.translate.writer import Writer

ONE = Value.of(1)


def _unsigned(value: Value) -> Value:
    """For an operation with a tile, whose type a constant or scalar takes."""
    dtype = f"u{BITS[value.dtype]}"
    if value.constant is not None:
        return Value.of(int(value.constant) % (1 << BITS[dtype]), dtype).broadcast(value.shape)
    return bitcast(value, dtype) if value.is_tile else dataclasses.replace(value, dtype=dtype)


def _on_unsigned_tiles(function: str, a: Value, b: Value) -> Value:
    return bitcast(call(function, _unsigned(a), _unsigned(b)), a.dtype)


def _zero_extended(scalar: Value) -> Value:
    wide = converted(scalar, "i32")
    return infix(wide, "&", Value.of((1 << BITS[scalar.dtype]) - 1)) if BITS[scalar.dtype] < 32 else wide


def compare_unsigned(a: Value, symbol: str, b: Value) -> Value:
    if a.is_tile or b.is_tile:
        return infix(_unsigned(a), symbol, _unsigned(b))
    sign = wrapped(1 << BITS[a.dtype] - 1, a.dtype)
    return infix(infix(a, "^", sign), symbol, infix(b, "^", sign))


@rule("arith.maxui", "arith.minui")
def _extreme_unsigned(writer: Writer, op: Op) -> Value:
    a, b = writer.values(op.operands)
    if a.is_tile or b.is_tile:
        return _on_unsigned_tiles("max" if op.name == "arith.maxui" else "min", a, b)
    a, b = writer.named(a), writer.named(b)
    return where(compare_unsigned(a, ">" if op.name == "arith.maxui" else "<", b), a, b)


def _shifted(name: str, a: Value, amount: Value) -> Value:
    """By an amount below the width of the type."""
    if name == "arith.shli":
        return narrowed(infix(a, "<<", amount))
    if name == "arith.shrsi":
        return infix(a, ">>", amount)
    if a.is_tile or amount.is_tile:
        return call("shift_logical", a, amount)
    return converted(call("shift_logical", _zero_extended(a), converted(amount, "i32")), a.dtype)


@rule("arith.shli", "arith.shrsi", "arith.shrui")
def _shift(writer: Writer, op: Op) -> Value:
    """JAX shifts every bit out if the amount is the width or more, or negative. The language takes it modulo 32."""
    a, amount = writer.values(op.operands)
    most = Value.of(BITS[a.dtype] - 1, a.dtype)
    zero = Value.of(0, a.dtype).broadcast(op.type.shape)
    if amount.constant is not None and 0 <= amount.constant < BITS[a.dtype]:
        return _shifted(op.name, a, amount)
    if amount.constant is not None:
        return _shifted(op.name, a, most) if op.name == "arith.shrsi" else zero
    amount = writer.named(amount)
    is_too_far = compare_unsigned(amount, ">", most)
    if op.name == "arith.shrsi":
        return _shifted(op.name, a, where(is_too_far, most, amount))
    return where(is_too_far, zero, _shifted(op.name, a, amount))


def _divide_unsigned_scalars(writer: Writer, function: str, a: Value, b: Value) -> Value:
    if BITS[a.dtype] < 32:
        return converted(call(function, _zero_extended(a), _zero_extended(b)), a.dtype)
    # Half of `a` is positive as a signed number, and dividing that leaves the quotient at most one short.
    a, b = writer.named(a), writer.named(b)
    doubled = infix(call("quot", call("shift_logical", a, ONE), b), "<<", ONE)
    estimate = writer.named(where(infix(b, "<", ZERO), ZERO, doubled))
    left = writer.named(infix(a, "-", infix(estimate, "*", b)))
    exact = (infix(estimate, "+", ONE), estimate) if function == "quot" else (infix(left, "-", b), left)
    return where(compare_unsigned(left, ">=", b), *exact)


def _divided(writer: Writer, op: Op, a: Value, b: Value) -> Value:
    """By a divisor that is not a scalar zero."""
    function = "quot" if "div" in op.name else "rem"
    if op.name.endswith("si"):
        return narrowed(call(function, a, b))
    if isinstance(b.constant, int) and b.constant > 0 and b.constant.bit_count() == 1:
        if function == "rem":
            return infix(a, "&", Value.of(b.constant - 1, b.dtype))
        return _shifted("arith.shrui", a, Value.of(b.constant.bit_length() - 1, b.dtype))
    if a.is_tile or b.is_tile:
        return _on_unsigned_tiles(function, a, b)
    return _divide_unsigned_scalars(writer, function, a, b)


@rule("arith.divsi", "arith.remsi", "arith.divui", "arith.remui")
def _divide(writer: Writer, op: Op) -> Value:
    """In JAX, dividing by zero sets every bit of the quotient, and leaves the dividend."""
    a, b = writer.values(op.operands)
    if b.constant:
        return _divided(writer, op, a, b)
    a, b = writer.named(a), writer.named(b)
    by_zero = Value.of(-1, a.dtype).broadcast(op.type.shape) if "div" in op.name else a
    if b.constant == 0:
        return by_zero
    is_zero = writer.named(infix(b, "==", Value.of(0, b.dtype)))
    divisor = b if a.is_tile or b.is_tile else where(is_zero, Value.of(1, b.dtype), b)
    return where(is_zero, by_zero, _divided(writer, op, a, divisor))


def _back_in_place(writer: Writer, result: Variable, value: Value) -> Value:
    """The scalar core lacks some operations, so a scalar goes to the vector unit for them, and comes back."""
    return value if writer.is_tile(result) else value.as_scalar()


@rule("math.ctlz", "math.ctpop")
def _count_bits(writer: Writer, op: Op) -> Value:
    function = "leading_zeros" if op.name == "math.ctlz" else "count_ones"
    return _back_in_place(writer, op.results[0], call(function, typed(writer.value(op.operands[0]))))


@rule("arith.mulsi_extended", "arith.mului_extended")
def _multiply_wide(writer: Writer, op: Op) -> None:
    a, b = (writer.named(value) for value in writer.values(op.operands))
    function = call if op.name == "arith.mulsi_extended" else _on_unsigned_tiles
    high = function("multiply_high", typed(a), b)
    for result, value in zip(op.results, (infix(a, "*", b), high), strict=True):
        if result.users:
            writer.bind(result, writer.named(_back_in_place(writer, result, value)))


@rule("arith.extui")
def _extend_unsigned(writer: Writer, op: Op) -> Value:
    value, dtype = writer.value(op.operands[0]), op.type.dtype
    if value.dtype != "bool":
        return converted(_unsigned(value) if value.is_tile else _zero_extended(value), dtype)
    if value.constant is not None:
        return Value.of(int(value.constant), dtype).broadcast(value.shape)
    return converted(value, dtype) if value.is_tile else dataclasses.replace(value, dtype=dtype, is_truth=True)


@rule("arith.uitofp")
def _unsigned_to_float(writer: Writer, op: Op) -> Value:
    value = typed(writer.value(op.operands[0]))
    return converted(value if value.dtype == "bool" else _unsigned(value), op.type.dtype)


@rule("arith.fptoui")
def _float_to_unsigned(writer: Writer, op: Op) -> Value:
    return bitcast(converted(writer.value(op.operands[0]), f"u{BITS[op.type.dtype]}"), op.type.dtype)
