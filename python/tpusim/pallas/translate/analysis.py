"""What the translation must know about a function before it writes the first line."""

from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

from tpusim.pallas.translate.copies import copy_of
from tpusim.pallas.translate.dtypes import is_float
from tpusim.pallas.translate.mosaic import Block, Op, Place, Variable

Node = TypeVar("Node", bound=Hashable)

# Nothing may move past these. Some change memory. The others decide which values must be kept, and so the time.
_FIXED = ("store", "dma", "sem_", "matmul", "reduc")


def flows(op: Op) -> Iterator[tuple[Variable, Variable]]:
    """Pairs of variables in which the first one's value reaches the second."""
    yielded = [region.ops[-1].operands if region.ops else [] for region in op.regions]
    if op.name == "scf.for":
        carried = op.regions[0].arguments[1:]
        yield from zip(op.operands[3:] + yielded[0] + carried, carried + carried + op.results, strict=True)
    elif op.name == "scf.while":
        before, after = (region.arguments for region in op.regions)
        sources = op.operands + yielded[1] + yielded[0][1:] + after
        yield from zip(sources, before + before + after + op.results, strict=True)
    elif op.regions:
        for values in yielded:
            yield from zip(values, op.results, strict=False)
    else:
        yield from ((operand, result) for operand in op.operands if not operand.type.space for result in op.results)


def reached(starts: Iterable[Node], edges: Iterable[tuple[Node, Node]]) -> set[Node]:
    successors: dict[Node, list[Node]] = {}
    for source, target in edges:
        successors.setdefault(source, []).append(target)
    found = set(starts)
    pending = list(found)
    while pending:
        fresh = set(successors.get(pending.pop(), ())) - found
        found |= fresh
        pending += fresh
    return found


def tile_variables(body: Block, scalars: set[Variable]) -> set[Variable]:
    """Those that live in vector registers: vectors, floats, and the integers from either that are not `scalars`."""
    pairs = [pair for op in body.walk() for pair in flows(op)]
    variables = [*(result for op in body.walk() for result in op.results), *(source for source, _ in pairs)]
    tiles = (v for v in variables if not v.type.space and (v.type.shape or is_float(v.type.dtype)))
    return reached(tiles, ((source, target) for source, target in pairs if target not in scalars))


def _is_elsewhere(user: Op, op: Op) -> bool:
    return user.place != op.place and user.name != "scf.condition"


def inline_variables(block: Block) -> set[Variable]:
    """Those that need no name: one operation of the same Python line uses them, with no fixed one in between."""
    inline: set[Variable] = set()
    movable: set[Variable] = set()
    for op in block.ops:
        inline.update(operand for operand in op.operands if operand in movable)
        if op.regions or any(word in op.name for word in _FIXED):
            movable.clear()
        else:
            movable.update(v for v in op.results if len(v.users) == 1 and not _is_elsewhere(v.users[0], op))
        for region in op.regions:
            inline |= inline_variables(region)
    return inline


def first_write(reference: Variable) -> Op | None:
    """An operation that stores or copies to the reference, or to a view of it."""
    for user in reference.users:
        if user.name.endswith("store") and user.operands[1] is reference:
            return user
        if user.name == "tpu.enqueue_dma" and copy_of(user).target is reference:
            return user
        if user.results and user.type.space and (write := first_write(user.results[0])):
            return write
    return None


def fill_places(block: Block, place: Place | None) -> None:
    """Gives each operation that has no Python line that of the one before it."""
    for op in block.ops:
        place = op.place = op.place or place
        for region in op.regions:
            fill_places(region, place)
