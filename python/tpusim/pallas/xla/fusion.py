"""Groups a graph's nodes as XLA fuses them. Each stored node takes in as many of its producers as it can."""

import dataclasses
from collections.abc import Iterator

from tpusim.pallas.xla import axes, formulas
from tpusim.pallas.xla.axes import Index
from tpusim.pallas.xla.graph import Graph, Kind, Layout, Node, Shape
from tpusim.pallas.xla.nest import Access, Applied, Constant, Contracted, Iota, Nest, Side, Term
from tpusim.pallas.xla.storage import ALWAYS_STORED, VIEWS, Storage

_LONGEST_CHAIN = 150
_MOST_OPERAND_OPERATIONS = 4  # that a product takes in, such as those that undo a quantization
_MOST_JOINS = 3  # that one fusion is cut at; each multiplies the number of its nests
_SMALL_JOIN = 8192  # elements; so few are put together in registers


@dataclasses.dataclass(frozen=True)
class Fusion:
    root: Node
    nests: list[Nest]  # one for each piece of a concatenation; none for a gather, scatter, collective or untimed node


def fusions_of(graph: Graph, vmem_bytes: int) -> list[Fusion]:
    """In the order in which they run."""
    storage = Storage(graph, vmem_bytes)
    fusions = []
    for node in reversed(graph.nodes):  # a fusion also stores what it cannot take in
        if node not in storage.stored or node.kind is Kind.BUFFER or node.size == 0:
            continue
        if node.kind in (Kind.UNTIMED, Kind.INDEXED, Kind.COLLECTIVE):
            fusions.append(Fusion(node, []))
        elif nests := [nest for nest in _nests(node, node.shape, {}, storage) if not _is_free(nest)]:
            fusions.append(Fusion(node, nests))
    return fusions[::-1]


def _is_free(nest: Nest) -> bool:
    """The scalar core works out single integers, such as a loop's counter, between the fusions."""
    is_scalar = all(node.size == 1 and node.dtype in ("i32", "bool") for node in nest.nodes)
    return nest.is_bitcast or is_scalar or (nest.output.size == 1 and not nest.reads)


class _CutAtJoin(Exception):
    def __init__(self, join: Node, dim: int) -> None:
        self.join = join
        self.dim = dim  # of the fusion's root


def _nests(root: Node, shape: Shape, pieces: dict[Node, Node], storage: Storage) -> Iterator[Nest]:
    """They compute a part of `root`, of `shape`, in which each join of `pieces` is just that one of its inputs."""
    try:
        yield _NestBuilder(root, shape, pieces, storage).build()
    except _CutAtJoin as cut:
        for piece in cut.join.inputs:
            part = (*shape[: cut.dim], piece.shape[cut.join.detail], *shape[cut.dim + 1 :])
            yield from _nests(root, part, {**pieces, cut.join: piece}, storage)


@dataclasses.dataclass(frozen=True)
class _Use:
    """Which elements of a node a nest needs, and where."""

    index: Index
    side: Side = Side.RESULT
    slices: tuple[Node, ...] = ()  # those on the way from the root
    feeds_product: bool = False

    def of(self, index: Index) -> "_Use":
        return dataclasses.replace(self, index=index)


class _NestBuilder:
    def __init__(self, root: Node, shape: Shape, pieces: dict[Node, Node], storage: Storage) -> None:
        self._root, self._pieces, self._storage = root, pieces, storage
        self._output = Access(root.dtype, root.shape, root.layout, axes.new_index(shape), storage.in_vmem(root))
        self._terms: dict[tuple[Node, _Use], Term] = {}
        self._reads: list[Access] = []
        self._nodes: dict[Node, None] = {}
        self._contracted: Contracted | None = None
        self._has_contraction = False

    def build(self) -> Nest:
        value = self._term(self._root, _Use(self._output.index), 0)
        return Nest(self._output, value, self._reads, self._contracted, list(self._nodes))

    def _term(self, node: Node, use: _Use, depth: int) -> Term:
        if node.size == 0:
            return Constant(node.dtype)
        if (node, use) not in self._terms:
            is_fused = node is self._root or (depth < _LONGEST_CHAIN and self._may_fuse(node, use))
            term = self._fuse(node, use, depth + 1) if is_fused else None
            if term is not None:
                self._nodes[node] = None
            self._terms[node, use] = term or self._read(node, node.shape, node.layout, use)
        return self._terms[node, use]

    def _may_fuse(self, node: Node, use: _Use) -> bool:
        if node in self._storage.stored:
            return False
        if node.kind in (Kind.REDUCE, Kind.PRODUCT):
            is_whole = not use.slices and axes.extent(axes.flat(use.index)) == self._output.size
            return is_whole and not self._has_contraction
        if use.feeds_product and node.kind not in VIEWS:
            # A product loads each operand many times. What follows another fusion is better done once, at its end.
            recipe = self._storage.recipes.get(node)
            if recipe is None or len(recipe.operations) > _MOST_OPERAND_OPERATIONS:
                return False
            return all(source.kind in ALWAYS_STORED for source, *_ in recipe.reads)
        return True

    def _read(self, node: Node, shape: Shape, layout: Layout, use: _Use) -> Access:
        self._storage.stored.add(node)
        self._reads.append(Access(node.dtype, shape, layout, use.index, self._storage.in_vmem(node), use.side))
        return self._reads[-1]

    def _fuse(self, node: Node, use: _Use, depth: int) -> Term | None:
        match node.kind:
            case Kind.CONSTANT:
                return Constant(node.dtype)
            case Kind.IOTA:
                return Iota(use.index[node.detail])
            case Kind.ELEMENTWISE:
                uses = [use.of(_operand_index(x, use.index)) for x in node.inputs]
                return Applied(node.detail, [self._term(x, u, depth) for x, u in zip(node.inputs, uses, strict=True)])
            case Kind.JOIN:
                return self._join(node, use, depth)
            case Kind.REDUCE | Kind.PRODUCT:
                return self._contract(node, use, depth)
        (x,) = node.inputs
        if node.kind in (Kind.BROADCAST, Kind.TRANSPOSE):
            use = use.of(_operand_index(x, tuple(use.index[dim] for dim in node.detail)))
        elif node.kind is Kind.SLICE:
            use = dataclasses.replace(use, slices=(*use.slices, node))
        elif node.kind is Kind.RESHAPE:
            if (index := axes.reshaped(use.index, node.shape, x.shape)) is None:
                return self._read(x, node.shape, None, use)
            use = use.of(index)
        return self._term(x, use, depth)

    def _join(self, node: Node, use: _Use, depth: int) -> Term | None:
        if node in self._pieces:
            return self._term(self._pieces[node], use, depth)
        if node.size <= _SMALL_JOIN or len(node.inputs) == 1:
            joined, *others = [self._term(x, use.of(_operand_index(x, use.index)), depth) for x in node.inputs]
            for other in others:
                joined = Applied(formulas.formula("max", [node.dtype] * 2), [joined, other])
            return joined
        along = use.index[node.detail]
        is_whole = axes.extent(along) == node.shape[node.detail]
        if is_whole and along in self._output.index and len(self._pieces) < _MOST_JOINS:
            raise _CutAtJoin(node, self._output.index.index(along))
        return None

    def _contract(self, node: Node, use: _Use, depth: int) -> Term:
        self._has_contraction = True
        summed = axes.new_index(node.detail.summed)
        indices = [tuple((use.index + summed)[dim] for dim in dims) for dims in node.detail.operand_dims]
        operands = [
            self._term(x, _Use(index, side, feeds_product=node.kind is Kind.PRODUCT), depth)
            for x, index, side in zip(node.inputs, indices, (Side.LEFT, Side.RIGHT), strict=False)
        ]
        self._contracted = Contracted(node, operands, indices, summed)
        return self._contracted


def _operand_index(operand: Node, index: Index) -> Index:
    """A scalar, or a dimension of 1, is repeated."""
    return tuple(along if size > 1 else () for size, along in zip(operand.shape, index, strict=False))
