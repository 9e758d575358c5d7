"""Turns a traced function into graphs: its own, and one for each body of a loop or a branch."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax._src import core

from tpusim.pallas.mesh.chips import Mesh
from tpusim.pallas.mesh.collectives import COLLECTIVES
from tpusim.pallas.tracing import jaxprs
from tpusim.pallas.tracing.jaxprs import Equation, Jaxpr
from tpusim.pallas.tracing.releases import scan_operands
from tpusim.pallas.tracing.wrapper import CALLS, KernelRunner, Wrapper
from tpusim.pallas.xla.exchanges import exchange_of
from tpusim.pallas.xla.graph import Graph, Kind, Node, compact_layout, row_major, shape_of, type_of
from tpusim.pallas.xla.primitives import RULES, Site
from tpusim.pallas.xla.steering import Scope, source_of


class CountingWrapper(Wrapper):
    """Notes how often it steps through each jaxpr, which for a loop around a kernel is the number of trips."""

    def __init__(self, run_kernel: KernelRunner) -> None:
        super().__init__(run_kernel)
        self.runs: Counter[Jaxpr] = Counter()

    def run(self, closed: Jaxpr, arguments: Sequence[Any], outer_names: Sequence[str] = ()) -> list[Any]:
        self.runs[closed] += 1
        return super().run(closed, arguments, outer_names)


@dataclasses.dataclass(frozen=True)
class Program:
    """A function that has been evaluated."""

    jaxpr: Jaxpr
    arguments: Sequence[Any]
    runs: Counter[Jaxpr]  # from a CountingWrapper
    operations: Counter[str]  # the primitives outside its kernels

    def graphs(self) -> list[tuple[Graph, int]]:
        """Each with the number of times that it runs."""
        builder = _Builder(self.runs.copy(), [], 1, Mesh())
        graph, inputs = builder.graph, jaxprs.opened(self.jaxpr)[0].invars
        arguments = [graph.buffer(v.aval, compact_layout(shape_of(v.aval))) for v in inputs]
        results = builder.inline(self.jaxpr, arguments, Scope(self.jaxpr, list(map(source_of, self.arguments))))
        graph.results += [graph.stored(node, compact_layout(node.shape)) for node in results]
        return builder.graphs


class _Builder:
    def __init__(self, runs: Counter[Jaxpr], graphs: list[tuple[Graph, int]], count: int, mesh: Mesh) -> None:
        self.graph = Graph()
        self.graphs = graphs
        self._runs = runs  # those that no graph accounts for yet
        self._count = count
        self._mesh = mesh  # of the shard_map that the equations at hand are in
        self._shards: dict[Node, Node] = {}  # for a result of a shard_map, what each chip holds of it
        graphs.append((self.graph, count))

    def inline(self, closed: Jaxpr, arguments: Sequence[Node], scope: Scope) -> list[Node]:
        jaxpr, _ = jaxprs.opened(closed)
        nodes = dict(zip(jaxpr.invars, arguments, strict=True))
        nodes |= {v: self.graph.buffer(v.aval) for v in jaxpr.constvars}

        def read(atom: Any) -> Node:
            if not isinstance(atom, jaxprs.Literal):
                return nodes[atom]
            if shape_of(atom.aval):
                return self.graph.buffer(atom.aval)
            return self.graph.add(Kind.CONSTANT, "", (), type_of(atom.aval), (), np.asarray(atom.val).item())

        for eqn in jaxpr.eqns:
            nodes.update(zip(eqn.outvars, self._equation(eqn, list(map(read, eqn.invars)), scope), strict=True))
        return list(map(read, jaxpr.outvars))

    def _equation(self, eqn: Equation, operands: list[Node], scope: Scope) -> list[Node]:
        name = eqn.primitive.name
        if name in CALLS:
            return self._call(eqn.params[CALLS[name]], eqn.invars, operands, scope)
        if name in jaxprs.KERNEL_PRIMITIVES:
            self.graph.results += [self.graph.stored(node, row_major(node.shape)) for node in operands]
            return [self.graph.buffer(v.aval, row_major(shape_of(v.aval))) for v in eqn.outvars]
        if name == "run_state":
            return self._call(jaxprs.implementation(eqn), eqn.invars, operands, scope)
        if name == "shard_map":
            return self._shard_map(eqn, operands, scope)
        if name in COLLECTIVES:
            return [self._collective(eqn, operands)]
        if name == "axis_index":
            return [self.graph.buffer(eqn.outvars[0].aval)]
        if name == "platform_index":
            return [self.graph.add(Kind.CONSTANT, name, (), "i32")]
        if name == "cond" and eqn.params.get("branches_platforms"):
            return self._call(scope.branch(eqn), eqn.invars[1:], operands[1:], scope)
        if name in ("scan", "while", "cond"):
            return self._control(eqn, operands, scope)
        if name in RULES and not any(map(_is_complex, [*eqn.invars, *eqn.outvars])):
            made = RULES[name](Site(self.graph, eqn), *operands) if eqn.outvars else []
            if made is not None:
                return made if isinstance(made, list) else [made]
        return self._untimed(eqn, name, operands)

    def _call(self, closed: Jaxpr, atoms: Sequence[Any], operands: list[Node], scope: Scope) -> list[Node]:
        return self.inline(closed, operands, Scope(closed, scope.sources(atoms)))

    def _shard_map(self, eqn: Equation, operands: list[Node], scope: Scope) -> list[Node]:
        """One chip's work. Its operands are taken to be where the specs want them."""
        body = eqn.params["jaxpr"]
        shards = [self._resized(self._shards.get(x, x), v.aval) for x, v in zip(operands, body.invars, strict=True)]
        are_whole = (shape_of(v.aval) == x.shape for x, v in zip(operands, body.invars, strict=True))
        sources = [s if whole else lambda: None for s, whole in zip(scope.sources(eqn.invars), are_whole, strict=True)]
        around, self._mesh = self._mesh, Mesh.of(eqn.params["mesh"])
        results = self.inline(body, shards, Scope(body, sources))
        self._mesh = around
        wholes = [self._resized(x, v.aval) for x, v in zip(results, eqn.outvars, strict=True)]
        self._shards.update(zip(wholes, results, strict=True))
        return wholes

    def _resized(self, node: Node, aval: Any) -> Node:
        """A shard of the array, or the array that it is a shard of. Nothing moves."""
        if node.shape == shape_of(aval):
            return node
        layout = node.layout or compact_layout(node.shape)
        return self.graph.buffer(aval, layout, after=[self.graph.stored(node, layout)])

    def _collective(self, eqn: Equation, operands: list[Node]) -> Node:
        result: Any = eqn.outvars[0].aval
        if (exchange := exchange_of(eqn, self._mesh)) is None:
            x = operands[0]
            if x.size != result.size:
                return self.graph.buffer(result, after=[self.graph.stored(x)])
            return self.graph.add(Kind.RESHAPE, "", shape_of(result), x.dtype, [x])
        name, stored = eqn.primitive.name.removesuffix("_invariant"), list(map(self.graph.stored, operands))
        return self.graph.add(Kind.COLLECTIVE, name, shape_of(result), type_of(result), stored, exchange)

    def _untimed(self, eqn: Equation, name: str, operands: list[Node]) -> list[Node]:
        node = self.graph.add(Kind.UNTIMED, name, (), "i32", list(map(self.graph.stored, operands)))
        if eqn.effects:
            self.graph.results.append(node)
        return [self.graph.buffer(v.aval, after=[node]) for v in eqn.outvars]

    def _control(self, eqn: Equation, operands: list[Node], scope: Scope) -> list[Node]:
        """XLA fuses nothing across the edge of a loop or a branch."""
        name, params = eqn.primitive.name, eqn.params
        bodies = params.get("branches") or [params[key] for key in params if key.endswith("jaxpr")]
        if any(body in self._runs for body in bodies):
            for body in bodies:
                count, self._runs[body] = self._runs[body], 0
                self._body(eqn, body, count)
        elif name == "scan":
            self._body(eqn, params["jaxpr"], self._count * params["length"])
        elif name == "cond":
            if (taken := scope.branch(eqn)) is None:
                return self._untimed(eqn, "cond (its branch is not known)", operands)
            self._body(eqn, taken, self._count)
        else:
            trips = scope.trips(eqn)
            for body in bodies:
                self._body(eqn, body, self._count * (1 if trips is None else trips))
            if trips is None:
                return self._untimed(eqn, "while (after its first trip)", operands)
        self.graph.results += map(self.graph.stored, operands)
        return [self.graph.buffer(v.aval) for v in eqn.outvars]

    def _body(self, eqn: Equation, closed: Jaxpr, count: int) -> None:
        if count == 0:
            return
        builder = _Builder(self._runs, self.graphs, count, self._mesh)
        graph = builder.graph
        arguments = [graph.buffer(v.aval) for v in jaxprs.opened(closed)[0].invars]
        if eqn.primitive.name == "scan":
            fixed, carried, rows = scan_operands(eqn.params, arguments)
            arguments = [*fixed, *carried, *(_row_of_stack(graph, row, eqn.params["length"]) for row in rows)]
        graph.results += map(graph.stored, builder.inline(closed, arguments, Scope(closed)))


def _row_of_stack(graph: Graph, row: Node, length: int) -> Node:
    layout = (0, *(dim + 1 for dim in compact_layout(row.shape)))
    stack = graph.add(Kind.BUFFER, "", (length, *row.shape), row.dtype, (), layout)
    sliced = graph.add(Kind.SLICE, "dynamic_slice", (1, *row.shape), row.dtype, [stack])
    return graph.add(Kind.RESHAPE, "", row.shape, row.dtype, [sliced])


def _is_complex(atom: Any) -> bool:
    return isinstance(atom.aval, core.ShapedArray) and jnp.issubdtype(atom.aval.dtype, jnp.complexfloating)
