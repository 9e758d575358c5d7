"""Prints the CPU seconds that Pallas's TPU interpret mode takes for JAX's flash attention, once it is warm.

Usage: pallas_interpret.py HEADS LENGTH BLOCK
"""

import functools
import sys
import time

import jax
import jax.numpy as jnp
from jax.experimental.pallas import tpu as pltpu
from jax.experimental.pallas.ops.tpu import flash_attention as flash


def main(heads: int, length: int, block: int) -> None:
    sizes = flash.BlockSizes(block_q=block, block_k_major=block, block_k=block, block_b=1)
    attention = jax.jit(functools.partial(flash.flash_attention, sm_scale=128**-0.5, block_sizes=sizes))
    qkv = list(jax.random.normal(jax.random.key(0), (3, 1, 1, length, 128), jnp.bfloat16))
    with pltpu.force_tpu_interpret_mode():
        # A head at a time, so that one head is enough to warm it.
        attention(*qkv).block_until_ready()
        start = time.process_time()
        for _ in range(heads):
            attention(*qkv).block_until_ready()
    print(time.process_time() - start)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
