"""Has the simulator time one of JAX's collectives on the links between the chips."""

import dataclasses
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

from tpusim import _queries, _shipping, errors
from tpusim._executable import Document
from tpusim.pallas.mesh import collectives
from tpusim.pallas.mesh.chips import Mesh
from tpusim.pallas.tracing.jaxprs import Equation

_ROW_BYTES = 512
_PERMUTE = """format 1

kernel permute(x: i32[split({rows}), 128]) -> (y: i32[split({rows}), 128]):
    lenient()
    prefetch targets = {targets}
    prefetch receives = {receives}
    scratch done: semaphore[2]
    target = targets[chip_index()]
    if target >= 0:
        start_remote_copy(x, y, done.at[0], done.at[1], target)
        wait_copy(x, done.at[0])
    if receives[chip_index()]:
        wait_copy(y, done.at[1])
"""


@dataclasses.dataclass(frozen=True)
class Exchange:
    traffic: str  # as in `collectives.Collective`
    mesh: Mesh
    axes: tuple[str, ...]
    size: int  # in bytes: the most that one chip holds, before or after
    pairs: tuple[tuple[int, int], ...]  # a permutation's sources and targets


def exchange_of(eqn: Equation, mesh: Mesh) -> Exchange | None:
    """None if nothing leaves its chip."""
    traffic, axes = collectives.COLLECTIVES[eqn.primitive.name].traffic, collectives.axes_of(eqn.params)
    groups = collectives.groups_of(mesh, eqn.params)
    moved: Any = (eqn.outvars if traffic in ("all_gather", "all_reduce") else eqn.invars)[0].aval
    pairs = [pair for group in groups if traffic == "permute" for pair in collectives.pairs_of(eqn.params, group)]
    moves = tuple((source, target) for source, target in pairs if source != target)
    if not moved.size or len(groups) == mesh.size or (traffic == "permute" and not moves):
        return None
    labels = tuple(mesh.label(axis) for axis in axes if mesh.count([axis]) > 1)
    return Exchange(traffic, mesh, labels, -(-moved.size * _bits(moved.dtype) // 8), moves)


def _bits(dtype: Any) -> int:
    is_key = jnp.issubdtype(dtype, jax.dtypes.extended)
    return int(8 * dtype.itemsize if is_key else jax.dtypes.itemsize_bits(dtype))


def time_exchange(exchange: Exchange, machine: Document, file: Path) -> Document:
    """A document with its `time_us`, or an error. A permutation is timed as a kernel, which is written to `file`."""
    if exchange.traffic != "permute":
        try:
            return _queries.collective(exchange.traffic, exchange.size, exchange.axes, machine)
        except errors.InputError as error:
            return errors.to_document(error)
    targets, chips = dict(exchange.pairs), range(exchange.mesh.size)
    source = _PERMUTE.format(
        rows=-(-exchange.size // _ROW_BYTES),
        targets=[targets.get(chip, -1) for chip in chips],
        receives=[int(chip in targets.values()) for chip in chips],
    )
    file.write_text(source, encoding="utf-8")
    return _shipping.time_here({**machine, "kernel": str(file)}, flags=["--no-check"])
