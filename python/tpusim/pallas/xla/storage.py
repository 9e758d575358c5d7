"""Decides which values XLA writes to memory, and to which, and which it computes again for each of their users."""

import dataclasses
from collections import defaultdict
from collections.abc import Hashable

from tpusim.pallas.xla.graph import Graph, Kind, Node

ALWAYS_STORED = (Kind.BUFFER, Kind.UNTIMED, Kind.STORE, Kind.UPDATE, Kind.INDEXED, Kind.COLLECTIVE)
VIEWS = (Kind.BROADCAST, Kind.TRANSPOSE, Kind.RESHAPE, Kind.SLICE)
_POINTWISE = (Kind.ELEMENTWISE, Kind.CONVERT)
_MOST_REPEATED_OPERATIONS = 16  # about what the vector unit does in the time that HBM takes for an element
_MOST_READ_RATIO = 1.25  # one array as large as the value, and small ones such as a bias


@dataclasses.dataclass(frozen=True)
class Recipe:
    """What it takes to compute a value again."""

    reads: frozenset[tuple[Node, ...]]  # each is a source, and the slices that are taken of it
    operations: frozenset[Node]


class Storage:
    def __init__(self, graph: Graph, vmem_bytes: int) -> None:
        self.recipes = _cheap_recipes(graph)
        self.stored = _stored_nodes(graph, self.recipes)
        self._most_vmem_bits = 8 * vmem_bytes // 2
        self._handed_over = {node.inputs[0] for node in graph.results if node.layout is not None}

    def in_vmem(self, node: Node) -> bool:
        """XLA keeps small arrays there between its own fusions. Those with a given layout are others' too."""
        if node.kind is Kind.STORE and node.layout is None and node.inputs[0].kind in ALWAYS_STORED:
            return self.in_vmem(node.inputs[0])
        is_own = node.layout is None and node not in self._handed_over and node.kind is not Kind.UPDATE
        return is_own and node.bits <= self._most_vmem_bits


def _cheap_recipes(graph: Graph) -> dict[Node, Recipe]:
    """For the values that take only a few operations, and hardly more reading than if they were stored."""
    recipes: dict[Node, Recipe] = {}
    for node in graph.nodes:
        if node.kind not in (*VIEWS, *_POINTWISE, Kind.CONSTANT, Kind.IOTA):
            continue
        parts = [recipes.get(x, Recipe(frozenset([(x,)]), frozenset())) for x in dict.fromkeys(node.inputs)]
        reads = frozenset((*read, node) if node.kind is Kind.SLICE else read for part in parts for read in part.reads)
        operations = frozenset(operation for part in parts for operation in part.operations)
        operations |= {node} if node.kind is Kind.ELEMENTWISE else set()
        reading = sum(min(source.bits, source.bits * node.size // max(source.size, 1)) for source, *_ in reads)
        is_cheap = len(operations) <= _MOST_REPEATED_OPERATIONS and reading <= _MOST_READ_RATIO * node.bits
        if is_cheap or node.kind in VIEWS:
            recipes[node] = Recipe(reads, operations)
    return recipes


def _stored_nodes(graph: Graph, recipes: dict[Node, Recipe]) -> set[Node]:
    """The live nodes that are stored by their nature, or because they are shared and not cheap."""
    # A use is a path from a stored node. Paths that differ only in pointwise steps need the same elements at the same
    # time, and so count as one.
    uses: defaultdict[Node, set[Hashable]] = defaultdict(set, {node: {None} for node in graph.results})
    stored = set()
    for node in reversed(graph.nodes):
        paths = uses[node]
        if paths and (node.kind in ALWAYS_STORED or (len(paths) > 1 and node not in recipes)):
            stored.add(node)
            paths = {node}
        for position, x in enumerate(node.inputs):
            uses[x] |= paths if node.kind in _POINTWISE else {(node, position, path) for path in paths}
    return stored
