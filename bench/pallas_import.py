"""How long it takes to import and time JAX's flash kernel at the size of a Llama-3-8B layer, once JAX is loaded.

JAX's own tracing and lowering, which a run on a real TPU also pays, is timed beside it.
Run: python/env python bench/pallas_import.py
"""

import functools
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.experimental.pallas.ops.tpu import flash_attention as flash

import tpusim.pallas


def seconds(work: Callable[[], object]) -> float:
    jax.clear_caches()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    sizes = flash.BlockSizes(block_q=512, block_k_major=512, block_k=512, block_b=1)
    attention = functools.partial(flash.flash_attention, causal=True, sm_scale=128**-0.5, block_sizes=sizes)
    qkv = [jax.ShapeDtypeStruct((1, 32, 8192, 128), jnp.bfloat16)] * 3

    def simulate() -> object:
        return tpusim.pallas.run(attention, *qkv, chip="v5e")

    def lower() -> object:
        return jax.jit(attention).trace(*qkv).lower(lowering_platforms=("tpu",))

    first = seconds(simulate)
    later, alone = (min(seconds(work) for _ in range(5)) for work in (simulate, lower))
    print(f"import and time, first call   {first:5.2f} s")
    print(f"import and time, later calls  {later:5.2f} s")
    print(f"JAX's lowering alone          {alone:5.2f} s   ({later / alone:.1f} times less)")


if __name__ == "__main__":
    main()
