"""Collects the lines of a translation, and knows which expression stands for each Mosaic variable."""

import contextlib
import dataclasses
import linecache
import re
from collections.abc import Callable, Iterator, Mapping

from tpusim.pallas.translate import analysis, settings, steering
from tpusim.pallas.translate.dtypes import BITS
from tpusim.pallas.translate.mosaic import Block, Op, Place, Type, Variable
from tpusim.pallas.translate.names import Names
from tpusim.pallas.translate.values import Binding, Reference, Value

Rule = Callable[["Writer", Op], Value | Reference | None]

_ASSIGNMENT = re.compile(r"\s*(\w+)\s*[-+*/]?=[^=]")
_LONGEST_INLINE = 100


class Writer:
    def __init__(self, rules: Mapping[str, Rule]) -> None:
        self._rules = rules
        self.names = Names()
        self.lines: list[str] = []
        self.scratch: list[str] = []  # declarations, which must stand outside loops and branches
        self.released: list[tuple[Type, Reference]] = []  # scoped buffers whose scope has ended
        self.generator: Reference | None = None  # the state of the random numbers, once the kernel uses them
        self.barrier: Reference | None = None  # the barrier semaphore, once the kernel uses it
        self.uses_mesh = False  # whether it reads its chip's position, or names a chip
        self.extents: list[str] = []  # of the grid
        self.tables: set[str] = set()  # the tensors that reach SMEM
        self.place: Place | None = None
        self._depth = 0
        self._bound: dict[Variable, Value | Reference] = {}
        self._scalars: set[Variable] = set()
        self._tiles: set[Variable] = set()
        self._inline: set[Variable] = set()

    def enter(self, function: Block) -> None:
        """Prepares to translate a function."""
        analysis.fill_places(function, self.place)
        self._scalars = steering.scalar_variables(function)
        self._tiles = analysis.tile_variables(function, self._scalars)
        self._inline = analysis.inline_variables(function)

    def is_tile(self, variable: Variable) -> bool:
        return variable in self._tiles

    def value(self, variable: Variable) -> Value:
        value = self._bound[variable]
        assert isinstance(value, Value)
        return value

    def values(self, variables: list[Variable]) -> list[Value]:
        return [self.value(variable) for variable in variables]

    def reference(self, variable: Variable) -> Reference:
        reference = self._bound[variable]
        assert isinstance(reference, Reference)
        return reference

    def scalar(self, variable: Variable) -> Value:
        return self.value(variable).as_scalar()

    def scalars(self, variables: list[Variable]) -> list[Value]:
        return [self.scalar(variable) for variable in variables]

    def bind(self, variable: Variable, value: Value | Reference) -> None:
        self._bound[variable] = value

    def located(self, statement: str) -> str:
        return f"{statement}  #@ {self.place}" if self.place and str(self.place).isprintable() else statement

    def emit(self, statement: str) -> None:
        self.lines.append("    " * self._depth + self.located(statement))

    @contextlib.contextmanager
    def indented(self, header: str) -> Iterator[None]:
        self.emit(header)
        length, place = len(self.lines), self.place
        self._depth += 1
        yield
        self.place = place
        if len(self.lines) == length:
            self.emit("pass")
        self._depth -= 1

    def named(self, value: Value, hint: str = "t") -> Value:
        """The same value, safe to use many times and after memory has changed."""
        if value.binding == Binding.NAME or value.constant is not None:
            return value
        name = self.names.fresh(hint)
        self.emit(f"{name} = {value.text}")
        return dataclasses.replace(value, text=name, binding=Binding.NAME)

    def translate(self, block: Block) -> list[Variable]:
        """Writes a block's operations, and returns what it yields."""
        for op in block.ops[:-1]:
            self.place = op.place
            _check(op, self._rules)
            result = self._rules[op.name](self, op)
            if isinstance(result, Value) and not op.results[0].users:
                continue
            if isinstance(result, Value) and op.results[0] in self._scalars:
                result = result.as_scalar()
            if isinstance(result, Value) and (op.results[0] not in self._inline or len(result.text) > _LONGEST_INLINE):
                result = self.named(result, _hint(op))
            if result is not None:
                self.bind(op.results[0], result)
        return block.ops[-1].operands if block.ops else []


def _check(op: Op, rules: Mapping[str, Rule]) -> None:
    if op.name not in rules:
        raise op.unsupported(f"the operation {op.name} is not supported; the Pallas page of the manual lists what is")
    for result in op.results:
        check_dtype(op, result.type.dtype)
        settings.check_space(op, result.type)


def check_dtype(op: Op, dtype: str) -> None:
    if dtype not in BITS and dtype != "semaphore":
        raise op.unsupported(f"the element type {dtype} is not supported; use one of {', '.join(BITS)}")


def _hint(op: Op) -> str:
    """The name that the user's line assigns, for the last value that the line computes."""
    if op.place and all(user.place != op.place for user in op.results[0].users):
        assignment = _ASSIGNMENT.match(linecache.getline(*op.place))
        if assignment:
            return assignment[1]
    return "t"
