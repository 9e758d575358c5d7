"""Names that JAX has dropped, and that kernels in use, such as PyTorch/XLA's, still need."""

from collections.abc import Iterator
from typing import Any

import jax.numpy as jnp
from jax._src import dtypes, source_info_util
from jax._src.pallas import primitives
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

from tpusim.pallas.tracing import patches

# An operation in this file is charged to the line that called it.
source_info_util.register_exclusion(__file__)


def _store(ref: Any, idx: Any, val: Any, *, mask: Any = None) -> None:
    pltpu.store(ref.at[... if idx is None else idx], val, mask=mask)


def _load(ref: Any, idx: Any) -> Any:
    return ref[... if idx is None else idx]


def _repeat(x: Any, repeats: int, axis: int) -> Any:
    return jnp.concatenate([x] * repeats, axis)


_NAMES = [
    (pl, "load", _load),
    (pl, "store", _store),
    (pltpu, "repeat", _repeat),
    (pltpu, "ANY", pl.ANY),
    (pltpu.MemorySpace, "ANY", pl.ANY),
    (pltpu, "TPUMemorySpace", pltpu.MemorySpace),
    (pltpu, "TPUCompilerParams", pltpu.CompilerParams),
    (dtypes, "bit_width", dtypes.itemsize_bits),
]
# JAX 0.10 still has these, and would warn if a patch looked them up.
_DEPRECATED = ("DeviceIdType", "semaphore_read", "semaphore_signal", "semaphore_wait")


def restored() -> Iterator[patches.Patch]:
    yield from (patches.entry(vars(pltpu), name, getattr(primitives, name)) for name in _DEPRECATED)
    yield from (patches.attribute(owner, name, value) for owner, name, value in _NAMES if name not in vars(owner))
