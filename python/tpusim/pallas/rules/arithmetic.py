"""Translates constants, conversions and elementwise operations, on scalars and tiles alike."""

import dataclasses

import numpy as np

from tpusim.pallas.rules.expressions import FOLDS, call, converted, infix, inverted, narrowed, negated, typed, where
from tpusim.pallas.rules.integers import compare_unsigned
from tpusim.pallas.rules.registry import rule
from tpusim.pallas.translate.dtypes import FLOAT_TYPES, is_float
from tpusim.pallas.translate.mosaic import Op
from tpusim.pallas.translate.values import ZERO, Value
from tpusim.pallas.translate.writer import Writer

_INFIX = {
    "addf": "+",
    "subf": "-",
    "mulf": "*",
    "divf": "/",
    "addi": "+",
    "subi": "-",
    "muli": "*",
    "andi": "&",
    "ori": "|",
    "xori": "^",
}
_SAME_NAME = (
    "exp",
    "exp2",
    "log",
    "log2",
    "log1p",
    "tanh",
    "sqrt",
    "rsqrt",
    "sin",
    "cos",
    "atan2",
    "erf",
    "floor",
    "ceil",
)
_FUNCTIONS = {
    "arith.maximumf": "max",
    "arith.minimumf": "min",
    "arith.maxsi": "max",
    "arith.minsi": "min",
    "arith.remf": "rem",
    "math.powf": "pow",
    "math.absf": "abs",
    "math.absi": "abs",
    "math.roundeven": "round",
    "tpu.logistic": "sigmoid",
    "tpu.reciprocal": "reciprocal",
    **{f"math.{name}": name for name in _SAME_NAME},
}
# By MLIR's number for the predicate. The unsigned comparisons follow the signed ones in the same order.
_INTEGER_PREDICATES = ("==", "!=", "<", "<=", ">", ">=")
_FLOAT_PREDICATES = {1: "==", 2: ">", 3: ">=", 4: "<", 5: "<=", 6: "!=", 13: "!="}


@rule("arith.constant")
def _constant(_: Writer, op: Op) -> Value:
    text = op.attributes["value"].partition(" : ")[0].removeprefix("dense<").removesuffix(">")
    dtype = op.type.dtype
    if text[0] in '["':
        raise op.unsupported("a constant array is not supported; pass it to the kernel as an input")
    if dtype == "bool":
        return Value.of(text == "true", dtype).broadcast(op.type.shape)
    if not is_float(dtype):
        return Value.of(int(text), dtype).broadcast(op.type.shape)
    stored = FLOAT_TYPES[dtype]
    is_bits = text.startswith("0x")
    number = np.array(int(text, 16), f"u{stored.itemsize}").view(stored) if is_bits else np.array(float(text), stored)
    shortest = str(number.astype(np.float32))
    return Value.of(float(shortest), dtype).broadcast(op.type.shape)


@rule(*(f"arith.{name}" for name in _INFIX))
def _infix(writer: Writer, op: Op) -> Value:
    a, b = writer.values(op.operands)
    symbol = _INFIX[op.name.removeprefix("arith.")]
    if symbol == "^" and op.type.dtype == "bool" and b.constant:
        return inverted(a)
    # The language refuses to divide by a constant zero.
    result = infix(a, symbol, typed(b) if symbol == "/" and b.constant == 0 else b)
    return narrowed(result) if symbol in FOLDS else result


@rule(*_FUNCTIONS)
def _function(writer: Writer, op: Op) -> Value:
    return narrowed(call(_FUNCTIONS[op.name], *writer.values(op.operands)))


@rule("arith.negf")
def _negate(writer: Writer, op: Op) -> Value:
    return negated(writer.value(op.operands[0]))


@rule("arith.select")
def _select(writer: Writer, op: Op) -> Value:
    return where(*writer.values(op.operands)).broadcast(op.type.shape)


@rule("arith.cmpi")
def _compare_integers(writer: Writer, op: Op) -> Value:
    a, b = writer.values(op.operands)
    predicate = op.integer("predicate")
    if predicate >= len(_INTEGER_PREDICATES):
        return compare_unsigned(a, _INTEGER_PREDICATES[predicate - 4], b)
    symbol = _INTEGER_PREDICATES[predicate]
    if symbol == "!=" and b.constant == 0 and a.is_truth:
        return dataclasses.replace(a, dtype="bool")
    return infix(a, symbol, b)


@rule("arith.cmpf")
def _compare_floats(writer: Writer, op: Op) -> Value:
    a, b = writer.values(op.operands)
    if op.integer("predicate") not in _FLOAT_PREDICATES:
        raise op.unsupported(f"arith.cmpf with the predicate {op.integer('predicate')} is not supported")
    return infix(a, _FLOAT_PREDICATES[op.integer("predicate")], b)


@rule("arith.extf", "arith.truncf", "arith.extsi", "arith.sitofp", "arith.fptosi", "arith.index_cast", "arith.trunci")
def _convert(writer: Writer, op: Op) -> Value:
    value = writer.value(op.operands[0])
    if op.type.dtype == "bool":
        return infix(infix(value, "&", Value.of(1)), "!=", ZERO)
    return converted(value, op.type.dtype)
