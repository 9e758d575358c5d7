"""Translates the functions of floats that the language spells with several operations."""

import math

from tpusim.pallas.rules.expressions import bitcast, call, converted, infix, negated, typed, where, wrapped
from tpusim.pallas.rules.registry import rule
from tpusim.pallas.translate.mosaic import Op
from tpusim.pallas.translate.values import Value
from tpusim.pallas.translate.writer import Writer

_MANTISSA_BITS = 23


def _as_f32(writer: Writer, op: Op) -> Value:
    """The operand, in the type that the steps are taken in, so that the result is rounded only once."""
    return writer.named(converted(typed(writer.value(op.operands[0])), "f32"))


def _f32(number: float) -> Value:
    return Value.of(float(number), "f32")


@rule("math.tan")
def _tangent(writer: Writer, op: Op) -> Value:
    a = _as_f32(writer, op)
    return converted(infix(call("sin", a), "/", call("cos", a)), op.type.dtype)


@rule("math.round")
def _round_away_from_zero(writer: Writer, op: Op) -> Value:
    a = _as_f32(writer, op)
    # The float just below a half, with which only ties and what is above them reach the next integer.
    size = writer.named(call("floor", infix(call("abs", a), "+", _f32(0.5 - 2**-25))))
    return converted(where(infix(a, "<", _f32(0)), negated(size), size), op.type.dtype)


@rule("tpu.weird")
def _is_not_finite(writer: Writer, op: Op) -> Value:
    a = _as_f32(writer, op)
    return infix(infix(a, "!=", a), "|", infix(call("abs", a), "==", _f32(math.inf)))


@rule("tpu.reduce_precision")
def _reduce_precision(writer: Writer, op: Op) -> Value:
    """Rounds to a float with so many bits, which has no subnormals."""
    a = result = _as_f32(writer, op)
    if (dropped := _MANTISSA_BITS - op.integer("mantissa_bits")) > 0:
        bits = writer.named(bitcast(a, "i32"))
        to_even = infix(infix(bits, ">>", Value.of(dropped)), "&", Value.of(1))
        raised = infix(infix(bits, "+", Value.of((1 << dropped - 1) - 1)), "+", to_even)
        result = writer.named(bitcast(infix(raised, "&", wrapped(-1 << dropped, "i32")), "f32"))
    if op.integer("exponent_bits") < 8:
        bias = (1 << op.integer("exponent_bits") - 1) - 1
        size = writer.named(call("abs", result))
        in_range = where(infix(size, "<", _f32(2 ** (1 - bias))), _f32(0), _f32(1))
        result = infix(result, "*", where(infix(size, ">=", _f32(2 ** (bias + 1))), _f32(math.inf), in_range))
    return converted(where(infix(a, "!=", a), a, result), op.type.dtype)
