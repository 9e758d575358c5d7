"""Translates matrix products."""

import dataclasses
import math
import re

from tpusim.pallas.rules.expressions import converted, infix
from tpusim.pallas.rules.registry import rule
from tpusim.pallas.rules.tiles import transposed
from tpusim.pallas.translate import mosaic
from tpusim.pallas.translate.dtypes import is_float
from tpusim.pallas.translate.mosaic import Op
from tpusim.pallas.translate.values import Binding, Value
from tpusim.pallas.translate.writer import Writer

_PRECISIONS = {"#tpu.contract_precision<fp32>": "highest", "#tpu.contract_precision<bf16x3>": "high"}


@dataclasses.dataclass
class _Factor:
    """One operand of a product, and the role of each of its axes."""

    value: Value
    contracted: list[int]
    free: list[int]
    batch: list[int]

    def matrices(self, contracted_first: bool) -> Value:
        """A matrix, or a stack of them for a batch. A transpose that the matrix unit can do is left to it."""
        stored_first = self.contracted < self.free if self.free else contracted_first
        groups = [self.batch, self.contracted, self.free] if stored_first else [self.batch, self.free, self.contracted]
        count, rows, columns = (math.prod(self.value.shape[axis] for axis in group) for group in groups)
        ordered = transposed(self.value, [axis for group in groups for axis in group])
        stack = ordered.reshaped((rows, columns) if count == 1 else (count, rows, columns))
        if stored_first != contracted_first:
            stack = transposed(stack, (1, 0) if count == 1 else (0, 2, 1))
        return stack.whole()


def _multiplied(op: Op, x: Value, y: Value) -> Value:
    dtype = "f32" if is_float(x.dtype) or is_float(y.dtype) else "i32"
    shape = (*x.shape[:-1], y.shape[-1])
    if precision := _PRECISIONS.get(op.attributes.get("precision", "")):
        return Value.tile(f'dot({x.text}, {y.text}, "{precision}")', dtype, shape)
    return Value.tile(f"{x.within(Binding.UNARY)} @ {y.within(Binding.UNARY)}", dtype, shape, Binding.PRODUCT)


@rule("tpu.matmul")
def _product(writer: Writer, op: Op) -> Value:
    a, b, start = writer.values(op.operands)
    axes = [mosaic.integers(text) for text in re.findall(r"\[.*?\]", op.attributes["dimension_numbers"])]
    left, right = _Factor(a, axes[0], axes[2], axes[5]), _Factor(b, axes[1], axes[3], axes[6])
    result = _multiplied(op, left.matrices(False), right.matrices(True))

    # The result's axes, each as an operand and an axis of it: as computed, and as asked for.
    computed = [(0, axis) for axis in left.batch + left.free] + [(1, axis) for axis in right.free]
    wanted = zip(axes[4][::2], axes[4][1::2], strict=True)
    result = result.reshaped(tuple((a, b)[side].shape[axis] for side, axis in computed))
    result = converted(transposed(result, [computed.index(axis) for axis in wanted]), op.type.dtype)
    return result if start.constant == 0 else infix(start, "+", result)


@rule("tpu.matmul_push_rhs", "tpu.matmul_acc_lhs", "tpu.matmul_pop", "tpu.matmul_lhs_fifo", "tpu.matmul_pop_fifo")
def _by_hand(_: Writer, op: Op) -> None:
    raise op.unsupported(f"{op.name} is not supported: the simulator schedules the matrix units itself; use jnp.dot")
