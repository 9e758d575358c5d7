"""Describes each of a function's fusions, and gives the kernels that stand for it."""

import dataclasses
from collections import Counter

from tpusim.pallas.xla import blocks, indexed, source
from tpusim.pallas.xla.exchanges import Exchange
from tpusim.pallas.xla.fusion import Fusion, fusions_of
from tpusim.pallas.xla.graph import Kind
from tpusim.pallas.xla.program import Program

_MOST_NAMES = 6
# A group is of the first of these kinds that it has a node of.
_KINDS = {
    Kind.PRODUCT: "product",
    Kind.REDUCE: "reduction",
    Kind.ELEMENTWISE: "elementwise",
    Kind.CONVERT: "elementwise",
    Kind.TRANSPOSE: "transpose",
}


@dataclasses.dataclass(frozen=True)
class Group:
    name: str
    kind: str
    kernels: tuple[tuple[str, int], ...]  # each source, and how often it runs
    exchange: Exchange | None = None  # in place of kernels


@dataclasses.dataclass(frozen=True)
class Plan:
    groups: Counter[Group]  # how often each runs
    untimed: list[str]


def plan(program: Program, vmem_mib: float) -> Plan:
    """`vmem_mib` is what one fusion may use."""
    vmem_bytes = int(vmem_mib * 2**20)
    groups: Counter[Group] = Counter()
    untimed = []
    for graph, count in program.graphs():
        for fusion in fusions_of(graph, vmem_bytes):
            if fusion.root.kind is Kind.UNTIMED:
                untimed.append(fusion.root.name)
            elif fusion.root.kind is not Kind.INDEXED or fusion.root.detail.count:
                groups[_group(fusion, vmem_bytes)] += count
    return Plan(groups, list(dict.fromkeys(untimed)))


def _group(fusion: Fusion, vmem_bytes: int) -> Group:
    root = fusion.root
    shape = f"[{', '.join(map(str, root.shape))}]"
    if root.kind is Kind.COLLECTIVE:
        return Group(f"{root.name} {shape} over {', '.join(root.detail.axes)}", "collective", (), root.detail)
    if root.kind is Kind.INDEXED:
        kind = "scatter" if root.detail.writes else "gather"
        return Group(f"{root.name} {shape}", kind, (indexed.kernel_for(root.detail, root.dtype),))
    nodes = [node for nest in fusion.nests for node in nest.nodes]
    names = list(dict.fromkeys(node.name for node in nodes if node.name)) or ["copy"]
    shown = names if len(names) <= _MOST_NAMES else [*names[: _MOST_NAMES - 2], "...", names[-1]]
    kind = next((word for kind, word in _KINDS.items() if any(node.kind is kind for node in nodes)), "copy")
    sources = Counter(source.kernel_for(nest, blocks.tile(nest, vmem_bytes)) for nest in fusion.nests)
    return Group(f"{', '.join(shown)} {shape}", kind, tuple(sources.items()))
