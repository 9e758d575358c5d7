"""Where a stretch of the function runs: under which `shard_map`, and on which of its chips."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tpusim.errors import InputError
from tpusim.pallas.mesh import collectives, shards
from tpusim.pallas.mesh.chips import Mesh, per_chip
from tpusim.pallas.tracing import jaxprs
from tpusim.pallas.tracing.jaxprs import Equation, is_known, unknown


@dataclasses.dataclass(frozen=True)
class Region:
    """By default, one chip outside any `shard_map`."""

    abstract_mesh: Any = None  # JAX's, in which the axes that are mapped so far are manual
    chips: tuple[int, ...] = (0,)  # all of the mesh's, but in a branch or loop that only some take

    @staticmethod
    def of(mesh: Any, manual_axes: frozenset[Any]) -> "Region":
        manual = dict.fromkeys(manual_axes, jax.sharding.AxisType.Manual)
        return Region(mesh.abstract_mesh.update_axis_types(manual), tuple(range(mesh.size)))

    @property
    def mesh(self) -> Mesh:
        return Mesh() if self.abstract_mesh is None else Mesh.of(self.abstract_mesh)

    def only(self, chips: Sequence[int]) -> "Region":
        return dataclasses.replace(self, chips=tuple(chips))

    def inside(self, shard_map: Equation) -> "Region":
        axes = shard_map.params["newly_manual_axes"]
        inner = Region.of(shard_map.params["mesh"], axes)
        if self.abstract_mesh is None:
            return inner
        self._groups_here(shard_map, inner.mesh.groups(tuple(axes)))
        return inner.only(self.chips)

    def split(self, shard_map: Equation, operands: Sequence[Any]) -> list[Any]:
        """The operands, as the body sees them."""
        triples = zip(operands, shard_map.params["in_specs"], shard_map.params["jaxpr"].invars, strict=True)
        return [shards.split(x, spec, self.mesh, self.chips) if is_known(x) else unknown(v) for x, spec, v in triples]

    def join(self, shard_map: Equation, results: Sequence[Any]) -> list[Any]:
        """The body's results, as the caller sees them."""
        around = set(self.abstract_mesh.manual_axes) - shard_map.params["newly_manual_axes"]
        axes = [axis for axis in self.mesh.names if axis not in around]
        return [
            shards.join(x, spec, self.mesh, self.chips, axes) if is_known(x) else unknown(variable)
            for x, spec, variable in zip(results, shard_map.params["out_specs"], shard_map.outvars, strict=True)
        ]

    def axis_index(self, eqn: Equation) -> Any:
        axes = collectives.axes_of(eqn.params)
        indices = list(np.arange(self.mesh.count(axes), dtype=np.int32))
        return per_chip({chip: indices[self.mesh.position(chip, axes)] for chip in self.chips})

    def collective(self, eqn: Equation, operands: Sequence[Any]) -> Any:
        groups = self._groups_here(eqn, collectives.groups_of(self.mesh, eqn.params))
        if not all(map(is_known, operands)):
            return unknown(eqn.outvars[0])
        return collectives.apply(eqn.primitive.name, eqn.params, operands, groups)

    def _groups_here(self, eqn: Equation, groups: list[list[int]]) -> list[list[int]]:
        here = [group for group in groups if not set(group).isdisjoint(self.chips)]
        if absent := sorted({chip for group in here for chip in group} - set(self.chips)):
            raise InputError(
                f"{jaxprs.where(eqn)}: this {eqn.primitive.name} would wait for ever for chip {absent[0]}, which "
                "takes another branch or has left the loop; move it out of the cond or while_loop"
            )
        return here
