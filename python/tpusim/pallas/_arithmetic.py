"""Translates constants, conversions and elementwise operations, on scalars and tiles alike."""

import dataclasses
import operator
from collections.abc import Callable

import ml_dtypes
import numpy as np

from tpusim.pallas._mosaic import Op
from tpusim.pallas._values import BITS, ZERO, Binding, Value, is_float
from tpusim.pallas._writer import Writer, rule

NUMPY_TYPES: dict[str, np.dtype] = {
    "f32": np.dtype(np.float32),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "fp8_e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "fp8_e5m2": np.dtype(ml_dtypes.float8_e5m2),
    "i32": np.dtype(np.int32),
    "i16": np.dtype(np.int16),
    "i8": np.dtype(np.int8),
}

_BINDINGS = {
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), Binding.COMPARISON),
    "|": Binding.OR,
    "^": Binding.XOR,
    "&": Binding.AND,
    "<<": Binding.SHIFT,
    ">>": Binding.SHIFT,
    "+": Binding.SUM,
    "-": Binding.SUM,
    "*": Binding.PRODUCT,
    "/": Binding.PRODUCT,
}
_FOLDS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<<": lambda a, b: a << b % 32,
}
_IDENTITIES = {"+": 0, "-": 0, "*": 1}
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
    "shli": "<<",
    "shrsi": ">>",
}
_SAME_NAME = ("exp", "exp2", "log", "log1p", "tanh", "sqrt", "rsqrt", "sin", "cos", "erf", "floor", "ceil")
_FUNCTIONS = {
    "arith.maximumf": "max",
    "arith.minimumf": "min",
    "arith.maxsi": "max",
    "arith.minsi": "min",
    "arith.divsi": "quot",
    "arith.remsi": "rem",
    "math.absf": "abs",
    "math.absi": "abs",
    "math.roundeven": "round",
    "tpu.reciprocal": "reciprocal",
    **{f"math.{name}": name for name in _SAME_NAME},
}
# By MLIR's number for the predicate. The unsigned comparisons follow the signed ones in the same order.
_INTEGER_PREDICATES = ("==", "!=", "<", "<=", ">", ">=")
_FLOAT_PREDICATES = {1: "==", 2: ">", 3: ">=", 4: "<", 5: "<=", 6: "!=", 13: "!="}


def wrapped(number: int, dtype: str) -> Value:
    half = 1 << BITS[dtype] - 1
    return Value.of((number + half) % (2 * half) - half, dtype)


def _typed(value: Value) -> Value:
    """A tile in place of a constant or scalar, which has no element type of its own."""
    return value if value.is_tile else value.broadcast(()).whole().broadcast(value.shape)


def elementwise(write: Callable[..., str], binding: Binding, dtype: str, *operands: Value) -> Value:
    """Applies `write` to the operands in the smallest shape that gives every element of the result."""
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    if not any(operand.is_tile for operand in operands):
        if not any(is_float(operand.dtype) for operand in operands):
            return Value(write(*operands), dtype, binding, shape=shape)
        operands = (_typed(operands[0]), *operands[1:])

    layouts = {(operand.held, operand.compact) for operand in operands if operand.held}
    if len(layouts) == 1:
        held, compact = layouts.pop()
    else:
        operands = tuple(operand.unbroadcast() for operand in operands)
        held = compact = np.broadcast_shapes(*(operand.shape for operand in operands))
    return Value(write(*operands), dtype, binding, True, held, compact, shape)


def call(function: str, *operands: Value) -> Value:
    def write(*values: Value) -> str:
        return f"{function}({', '.join(value.text for value in values)})"

    return elementwise(write, Binding.CALL, operands[-1].dtype, *operands)


def infix(a: Value, symbol: str, b: Value) -> Value:
    shape = a.shape or b.shape
    if symbol in _FOLDS and isinstance(a.constant, int) and isinstance(b.constant, int) and a.dtype != "bool":
        return wrapped(_FOLDS[symbol](int(a.constant), int(b.constant)), a.dtype).broadcast(shape)
    if symbol in _IDENTITIES and not is_float(a.dtype):
        if b.constant == _IDENTITIES[symbol]:
            return a.broadcast(shape)
        if a.constant == _IDENTITIES[symbol] and symbol != "-":
            return b.broadcast(shape)

    binding = _BINDINGS[symbol]
    is_comparison = binding == Binding.COMPARISON

    def write(left: Value, right: Value) -> str:
        return f"{left.within(binding + is_comparison)} {symbol} {right.within(binding + 1)}"

    return elementwise(write, binding, "bool" if is_comparison else a.dtype, a, b)


def negated(a: Value) -> Value:
    return elementwise(lambda x: f"-{x.within(Binding.CALL)}", Binding.UNARY, a.dtype, a)


def inverted(mask: Value) -> Value:
    if mask.is_tile:
        return elementwise(lambda x: f"~{x.within(Binding.CALL)}", Binding.UNARY, "bool", mask)
    return elementwise(lambda x: f"not {x.within(Binding.UNARY)}", Binding.NOT, "bool", mask)


def where(mask: Value, a: Value, b: Value) -> Value:
    if mask.constant is not None:
        return a if mask.constant else b
    is_implied = a.dtype in ("f32", "i32") if mask.is_tile else not is_float(a.dtype)
    if not (a.is_tile or b.is_tile or is_implied):
        a = _typed(a)
    return call("where", mask, a, b)


def converted(value: Value, dtype: str) -> Value:
    if value.dtype == dtype:
        return value
    if value.is_tile or is_float(value.dtype) or is_float(dtype):
        return elementwise(lambda x: f"{dtype}({x.text})", Binding.CALL, dtype, _typed(value))
    widened = dataclasses.replace(value, dtype=dtype)
    return _narrowed(widened) if BITS[dtype] < BITS[value.dtype] else widened


def _narrowed(value: Value) -> Value:
    """Scalars have 32 bits, so a narrower one is kept in range by extending its sign."""
    if value.is_tile or value.dtype not in ("i8", "i16"):
        return value
    spare = Value.of(32 - BITS[value.dtype])
    wide = dataclasses.replace(value, dtype="i32")
    return dataclasses.replace(infix(infix(wide, "<<", spare), ">>", spare), dtype=value.dtype)


def zero_extended(value: Value) -> Value:
    wide = converted(value, "i32")
    return infix(wide, "&", Value.of((1 << BITS[value.dtype]) - 1)) if value.dtype in ("i8", "i16") else wide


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
    stored = NUMPY_TYPES[dtype]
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
    result = infix(a, symbol, _typed(b) if symbol == "/" and b.constant == 0 else b)
    return _narrowed(result) if symbol in _FOLDS else result


@rule(*_FUNCTIONS)
def _function(writer: Writer, op: Op) -> Value:
    return call(_FUNCTIONS[op.name], *writer.values(op.operands))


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


def compare_unsigned(a: Value, symbol: str, b: Value) -> Value:
    sign = wrapped(1 << BITS[a.dtype] - 1, a.dtype)
    return infix(infix(a, "^", sign), symbol, infix(b, "^", sign))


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


@rule("arith.extui")
def _extend_unsigned(writer: Writer, op: Op) -> Value:
    value = writer.value(op.operands[0])
    if value.dtype == "bool" and value.constant is not None:
        return Value.of(int(value.constant), op.type.dtype).broadcast(value.shape)
    if value.dtype == "bool" and not value.is_tile:
        return dataclasses.replace(value, dtype=op.type.dtype, is_truth=True)
    return converted(zero_extended(value), op.type.dtype)


@rule("tpu.assume_multiple")
def _hint(writer: Writer, op: Op) -> Value:
    return writer.value(op.operands[0])
