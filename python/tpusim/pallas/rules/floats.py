"""Translates the operations that the language spells with several: unsigned arithmetic and the rarer functions."""

import math

from tpusim.pallas.rules.expressions import call, compare_unsigned, converted, infix, negated, where, zero_extended
from tpusim.pallas.rules.registry import rule
from tpusim.pallas.translate.dtypes import BITS
from tpusim.pallas.translate.mosaic import Op
from tpusim.pallas.translate.values import ZERO, Value
from tpusim.pallas.translate.writer import Writer

ONE = Value.of(1)


def _operands(writer: Writer, op: Op) -> list[Value]:
    return [writer.named(value) for value in writer.values(op.operands)]


def _float(number: float, like: Value) -> Value:
    return Value.of(float(number), like.dtype)


@rule("arith.shrui")
def _shift_unsigned(writer: Writer, op: Op) -> Value:
    a, b = writer.values(op.operands)
    return converted(call("shift_logical", zero_extended(a), converted(b, "i32")), op.type.dtype)


@rule("arith.maxui", "arith.minui")
def _extreme_unsigned(writer: Writer, op: Op) -> Value:
    a, b = _operands(writer, op)
    return where(compare_unsigned(a, ">" if op.name == "arith.maxui" else "<", b), a, b)


@rule("arith.divui", "arith.remui")
def _divide_unsigned(writer: Writer, op: Op) -> Value:
    a, b = (writer.named(zero_extended(value)) for value in writer.values(op.operands))
    wants_quotient = op.name == "arith.divui"
    if isinstance(b.constant, int) and b.constant > 0 and b.constant.bit_count() == 1:
        bits, low = Value.of(b.constant.bit_length() - 1), Value.of(b.constant - 1)
        return converted(call("shift_logical", a, bits) if wants_quotient else infix(a, "&", low), op.type.dtype)

    # Half of `a` is positive as a signed number, and dividing that leaves the quotient at most one short.
    doubled = infix(call("quot", call("shift_logical", a, ONE), b), "<<", ONE)
    estimate = writer.named(where(infix(b, "<", ZERO), ZERO, doubled))
    left = writer.named(infix(a, "-", infix(estimate, "*", b)))
    is_short = compare_unsigned(left, ">=", b)
    exact = (infix(estimate, "+", ONE), estimate) if wants_quotient else (infix(left, "-", b), left)
    return converted(where(is_short, *exact), op.type.dtype)


@rule("arith.uitofp")
def _unsigned_to_float(writer: Writer, op: Op) -> Value:
    a = writer.named(writer.value(op.operands[0]))
    if a.dtype != "i32":
        return converted(zero_extended(a), op.type.dtype)
    # Both halves convert exactly, so their sum is rounded only once.
    high = converted(call("shift_logical", a, Value.of(16)), "f32")
    low = converted(infix(a, "&", Value.of(0xFFFF)), "f32")
    return converted(infix(infix(high, "*", _float(1 << 16, high)), "+", low), op.type.dtype)


@rule("arith.fptoui")
def _float_to_unsigned(writer: Writer, op: Op) -> Value:
    a = converted(writer.value(op.operands[0]), "f32")
    a = writer.named(call("max", a, _float(0, a)))
    if op.type.dtype != "i32":
        return converted(call("min", converted(a, "i32"), Value.of((1 << BITS[op.type.dtype]) - 1)), op.type.dtype)
    half = _float(1 << 31, a)
    upper = infix(converted(infix(a, "-", half), "i32"), "|", Value.of(-(1 << 31)))
    return where(infix(a, ">=", half), upper, converted(a, "i32"))


@rule("math.tan")
def _tangent(writer: Writer, op: Op) -> Value:
    (a,) = _operands(writer, op)
    return infix(call("sin", a), "/", call("cos", a))


@rule("math.log2")
def _binary_logarithm(writer: Writer, op: Op) -> Value:
    a = writer.value(op.operands[0])
    return infix(call("log", a), "*", _float(1 / math.log(2), a))


@rule("tpu.logistic")
def _logistic(writer: Writer, op: Op) -> Value:
    a = writer.value(op.operands[0])
    return infix(_float(1, a), "/", infix(_float(1, a), "+", call("exp", negated(a))))


@rule("math.round")
def _round_away_from_zero(writer: Writer, op: Op) -> Value:
    (a,) = _operands(writer, op)
    below = writer.named(call("floor", call("abs", a)))
    rounds_up = infix(infix(call("abs", a), "-", below), ">=", _float(0.5, a))
    size = writer.named(where(rounds_up, infix(below, "+", _float(1, a)), below))
    return where(infix(a, "<", _float(0, a)), negated(size), size)


@rule("arith.remf")
def _float_remainder(writer: Writer, op: Op) -> Value:
    a, b = _operands(writer, op)
    ratio = writer.named(infix(a, "/", b))
    whole = where(infix(ratio, "<", _float(0, a)), call("ceil", ratio), call("floor", ratio))
    return infix(a, "-", infix(whole, "*", b))


@rule("math.powf")
def _power(writer: Writer, op: Op) -> Value:
    a, b = _operands(writer, op)
    zero = _float(0, a)
    size = writer.named(call("exp", infix(b, "*", call("log", call("abs", a)))))
    half = writer.named(infix(b, "*", _float(0.5, a)))
    signed = where(infix(call("floor", half), "==", half), size, negated(size))
    of_negative = where(infix(call("floor", b), "==", b), signed, _float(math.nan, a))
    return where(infix(b, "==", zero), _float(1, a), where(infix(a, "<", zero), of_negative, size))


@rule("tpu.weird")
def _is_not_finite(writer: Writer, op: Op) -> Value:
    (a,) = _operands(writer, op)
    return infix(infix(a, "!=", a), "|", infix(call("abs", a), "==", _float(math.inf, a)))
