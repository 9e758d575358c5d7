"""Finds the values that steer a kernel: its conditions, bounds and addresses, and what they are computed from."""

from collections.abc import Hashable, Iterable, Iterator, Mapping

from tpusim.pallas.translate.analysis import flows, reached
from tpusim.pallas.translate.copies import copy_of
from tpusim.pallas.translate.dtypes import is_float
from tpusim.pallas.translate.mosaic import Block, Op, Variable


def _is_integer(variable: Variable) -> bool:
    return not (variable.type.space or variable.type.shape or is_float(variable.type.dtype))


def _control_operands(op: Op) -> list[Variable]:
    """Those that decide what runs next. What a function returns is a block's index."""
    count = {"scf.if": 1, "scf.condition": 1, "scf.for": 3, "func.return": len(op.operands)}.get(op.name, 0)
    return op.operands[:count]


def scalar_variables(body: Block) -> set[Variable]:
    """The integers that must be in scalar registers, even where they come from a vector or a float."""
    seeds = [operand for op in body.walk() for operand in _control_operands(op)]
    for op in body.walk():
        if op.name == "cf.assert" or any(operand.type.space for operand in op.operands):
            seeds += filter(_is_integer, op.operands)
    pairs = (pair for op in body.walk() for pair in flows(op))
    return reached(seeds, ((target, source) for source, target in pairs if _is_integer(source)))


def _dependences(body: Block, same_memory: Mapping[Variable, Variable]) -> Iterator[tuple[Hashable, Hashable]]:
    """Pairs in which the first depends on the second. A reference stands for its address."""
    roots = dict(same_memory)

    def contents(reference: Variable) -> Hashable:
        return _contents(roots.get(reference, reference))

    for op in body.walk():
        yield from ((target, source) for source, target in flows(op))
        references = [operand for operand in op.operands if operand.type.space]
        if not references or op.regions:
            continue
        if op.name == "tpu.enqueue_dma":
            copy = copy_of(op)
            yield contents(copy.target), contents(copy.source)
        elif not op.results:
            yield from ((contents(references[0]), operand) for operand in op.operands if "store" in op.name)
        elif op.type.space:
            roots[op.results[0]] = roots.get(references[0], references[0])
            yield op.results[0], references[0]
        else:
            yield from ((op.results[0], source) for source in (references[0], contents(references[0])))


def _contents(buffer: Variable) -> Hashable:
    return ("contents", buffer)


def steering_arguments(body: Block, same_memory: Mapping[Variable, Variable]) -> Iterable[int]:
    """The positions of the references whose contents the time depends on. `same_memory` maps aliases to inputs."""
    seeds: list[Hashable] = []
    for op in body.walk():
        seeds += op.operands if "dma" in op.name or "sem_" in op.name else _control_operands(op)
    needed = reached(seeds, _dependences(body, same_memory))
    return [position for position, argument in enumerate(body.arguments) if _contents(argument) in needed]
