"""Reads a Mosaic module from MLIR's generic text form, which has one operation on a line."""

import dataclasses
import functools
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tpusim.errors import Unsupported
from tpusim.pallas.translate.dtypes import FROM_MOSAIC

DYNAMIC = -1  # a size that is only known at run time

_STRING = r'"(?:[^"\\]|\\.)*"'
_HEAD = re.compile(r'(?:(%[\w.]+)(?::(\d+))? = )?"([\w.]+)"\(([^)]*)\)')
_TAIL = re.compile(rf'((?:{_STRING}|[^"])*?) : \([^()]*\) -> (.*?) loc\((.*)\)$')
_ARGUMENT = re.compile(r"(%[\w.]+): (.*?) loc\(")
_PLACE = re.compile(rf"({_STRING}):(\d+):\d+")
_SHAPED = re.compile(r"(?:vector|memref|tensor)<((?:[\d?]+x)*)([^,>]+)(?:.*memory_space<(\w+))?")
_TOKEN = re.compile(rf"{_STRING}|->|[][(){{}}<>,]")


class Place(NamedTuple):
    """A line of the user's Python."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Type(NamedTuple):
    dtype: str  # by its name in the kernel language, where it has one
    shape: tuple[int, ...] = ()
    space: str | None = None  # of a reference

    @property
    def in_hbm(self) -> bool:
        return self.space in ("any", "hbm")

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"


@dataclasses.dataclass(eq=False)
class Variable:
    """A result or a block's argument."""

    type: Type
    users: list["Op"] = dataclasses.field(default_factory=list, repr=False)


@dataclasses.dataclass(eq=False)
class Block:
    arguments: list[Variable] = dataclasses.field(default_factory=list)
    ops: list["Op"] = dataclasses.field(default_factory=list)

    def walk(self) -> Iterator["Op"]:
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()


@dataclasses.dataclass(eq=False)
class Op:
    name: str
    operands: list[Variable]
    results: list[Variable] = dataclasses.field(default_factory=list)
    attributes: Mapping[str, str] = dataclasses.field(default_factory=dict)
    regions: list[Block] = dataclasses.field(default_factory=list)
    place: Place | None = None

    @property
    def type(self) -> Type:
        return self.results[0].type

    def integers(self, attribute: str) -> list[int]:
        return integers(self.attributes.get(attribute, ""))

    def integer(self, attribute: str) -> int:
        return self.integers(attribute)[0]

    def operand_groups(self) -> list[list[Variable]]:
        """The operands of an operation that has optional ones, or several lists of them."""
        rest = iter(self.operands)
        return [[next(rest) for _ in range(size)] for size in self.integers("operandSegmentSizes")]

    def unsupported(self, what: str) -> Unsupported:
        return Unsupported(f"{self.place or 'Pallas kernel'}: {what}")


def integers(text: str) -> list[int]:
    """The numbers in an attribute such as `3 : i32`, `array<i64: 1, 2>` or `[1, 2]`."""
    return [int(number) for number in re.findall(r"(?<![\w-])-?\d+", text)]


def split(text: str) -> list[str]:
    """Splits at the commas that are outside brackets and strings."""
    parts, depth, start = [], 0, 0
    for token in _TOKEN.finditer(text):
        if token[0] in "([{<":
            depth += 1
        elif token[0] in ")]}>":
            depth -= 1
        elif token[0] == "," and depth == 0:
            parts.append(text[start : token.start()].strip())
            start = token.end()
    return [*parts, text[start:].strip()] if text.strip() else []


def dictionary(text: str) -> dict[str, str]:
    """The entries of `{a = 1, b = 2}`."""
    return {key: value for key, _, value in (entry.partition(" = ") for entry in split(text[1:-1]))}


def string(text: str) -> str:
    """The contents of a quoted string, in which MLIR writes other bytes than plain ASCII as a backslash and hex."""
    raw = re.sub(rb"\\(\\|\w\w)", lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), text[1:-1].encode())
    return raw.decode(errors="replace")


@functools.lru_cache(maxsize=1024)
def parse_type(text: str) -> Type:
    shaped = _SHAPED.match(text)
    if not shaped:
        return Type(FROM_MOSAIC.get(text, text))
    shape = tuple(DYNAMIC if size == "?" else int(size) for size in shaped[1].split("x")[:-1])
    dtype = "semaphore" if "semaphore" in shaped[2] else FROM_MOSAIC.get(shaped[2], shaped[2])
    return Type(dtype, shape, shaped[3])


@functools.lru_cache(maxsize=1024)
def _attributes(text: str) -> dict[str, str]:
    text = text.strip()
    return dictionary(text[1:-1] if text.startswith("<") else text)


def _place(location: str) -> Place | None:
    innermost = _PLACE.search(location)
    return Place(string(innermost[1]), int(innermost[2])) if innermost else None


class _Parser:
    def __init__(self, text: str) -> None:
        self._lines = (line.strip() for line in text.split("\n"))
        self._variables: dict[str, Variable] = {}

    def module(self) -> Op:
        return self._op(next(self._lines))

    def _op(self, line: str) -> Op:
        head = _HEAD.match(line)
        if not head:
            raise _unreadable(line)
        name, count, kind, operands = head.groups()
        op = Op(kind, [self._variables[operand] for operand in operands.split(", ") if operand])
        for operand in op.operands:
            operand.users.append(op)

        rest = line[head.end() :]
        if rest.endswith("({"):
            op.attributes = _attributes(rest[:-2])
            rest = self._regions(op)
        tail = _TAIL.match(rest)
        if not tail:
            raise _unreadable(line)
        op.attributes = {**op.attributes, **_attributes(tail[1])}
        op.place = _place(tail[3])
        op.results = [Variable(parse_type(text)) for text in split(tail[2].removeprefix("(").removesuffix(")"))]
        for index, result in enumerate(op.results):
            self._variables[f"{name}#{index}" if count else name] = result
        return op

    def _regions(self, op: Op) -> str:
        """Reads the operation's regions, and returns what follows the last of them."""
        op.regions.append(Block())
        while not (line := next(self._lines)).startswith("})"):
            if line == "}, {":
                op.regions.append(Block())
            elif line.startswith("^"):
                for name, text in _ARGUMENT.findall(line):
                    self._variables[name] = Variable(parse_type(text))
                    op.regions[-1].arguments.append(self._variables[name])
            else:
                op.regions[-1].ops.append(self._op(line))
        return line[2:]


def _unreadable(line: str) -> Unsupported:
    return Unsupported(
        f"cannot read this line of the kernel's Mosaic module; try a tested version of JAX: {line[:200]}"
    )


def parse(text: str) -> dict[str, Op]:
    """The module's functions by name. The kernel comes first, then its index maps."""
    return {string(function.attributes["sym_name"]): function for function in _Parser(text).module().regions[0].ops}
