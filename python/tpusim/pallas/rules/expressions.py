"""Builds the elementwise expressions that rules are written with, on scalars and tiles alike."""

import dataclasses
import operator
from collections.abc import Callable

import numpy as np

from tpusim.pallas.translate.dtypes import BITS, is_float
from tpusim.pallas.translate.values import Binding, Value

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
FOLDS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<<": lambda a, b: a << b % 32,
}
_IDENTITIES = {"+": 0, "-": 0, "*": 1}


def wrapped(number: int, dtype: str) -> Value:
    half = 1 << BITS[dtype] - 1
    return Value.of((number + half) % (2 * half) - half, dtype)


def typed(value: Value) -> Value:
    """A tile in place of a constant or scalar, which has no element type of its own."""
    return value if value.is_tile else value.broadcast(()).whole().broadcast(value.shape)


def elementwise(write: Callable[..., str], binding: Binding, dtype: str, *operands: Value) -> Value:
    """Applies `write` to the operands in the smallest shape that gives every element of the result."""
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    if not any(operand.is_tile for operand in operands):
        if not any(is_float(operand.dtype) for operand in operands):
            return Value(write(*operands), dtype, binding, shape=shape)
        operands = (typed(operands[0]), *operands[1:])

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
    if symbol in FOLDS and isinstance(a.constant, int) and isinstance(b.constant, int) and a.dtype != "bool":
        return wrapped(FOLDS[symbol](int(a.constant), int(b.constant)), a.dtype).broadcast(shape)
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
        a = typed(a)
    return call("where", mask, a, b)


def converted(value: Value, dtype: str) -> Value:
    if value.dtype == dtype:
        return value
    if value.is_tile or is_float(value.dtype) or is_float(dtype):
        return elementwise(lambda x: f"{dtype}({x.text})", Binding.CALL, dtype, typed(value))
    widened = dataclasses.replace(value, dtype=dtype)
    return narrowed(widened) if BITS[dtype] < BITS[value.dtype] else widened


def narrowed(value: Value) -> Value:
    """Scalars have 32 bits, so a narrower one is kept in range by extending its sign."""
    if value.is_tile or not value.dtype.startswith("i") or BITS[value.dtype] == 32:
        return value
    spare = Value.of(32 - BITS[value.dtype])
    wide = dataclasses.replace(value, dtype="i32")
    return dataclasses.replace(infix(infix(wide, "<<", spare), ">>", spare), dtype=value.dtype)


def bitcast(tile: Value, dtype: str) -> Value:
    """To a type of the same width."""
    if tile.dtype == dtype:
        return tile
    return elementwise(lambda x: f"{x.within(Binding.CALL)}.bitcast({dtype})", Binding.CALL, dtype, tile)
