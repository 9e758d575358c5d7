"""The kernels that JAX and PyTorch/XLA ship, unmodified, against plain JAX."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from jax.experimental.pallas.ops.tpu import flash_attention as flash
from jax.experimental.pallas.ops.tpu import matmul, megablox
from jax.experimental.pallas.ops.tpu import paged_attention as paged
from jax.experimental.pallas.ops.tpu import ragged_paged_attention as ragged
from jax.experimental.pallas.ops.tpu import splash_attention as splash
from jax.experimental.pallas.ops.tpu.paged_attention import quantization_utils

import tpusim.pallas
from support import SCALE, attention, check, normal, spec, torch_xla_kernel, wide

CAUSAL = np.tri(256, dtype=bool)
TABLE = np.random.default_rng(0).permutation(32).reshape(2, 16).astype(np.int32)
LENGTHS = np.array([200, 37], np.int32)


def gradient(fn, weights):
    return jax.grad(lambda *args: (wide(fn(*args)) * weights).sum(), argnums=(0, 1, 2))


def tokens(pages, sequence):
    return pages[0, TABLE[sequence]].reshape(-1, 128)[: LENGTHS[sequence]]


def test_matmul():
    a, b = normal(0, 256, 512), normal(1, 512, 256)
    result = check(functools.partial(matmul.matmul, block_shape=(128, 128)), (a, b), wide(a) @ wide(b))
    assert result.reports[0]["flops"] == 2 * 256 * 512 * 256


def test_flash_with_a_bias_and_segments():
    q, k, v = (normal(seed, 1, 2, 256, 128) for seed in range(3))
    ids = np.arange(256, dtype=np.int32)[None] // 100
    bias = normal(3, 1, 2, 256, 256)
    fn = functools.partial(flash.flash_attention, sm_scale=SCALE)
    args = (q, k, v, bias, flash.SegmentIds(ids, ids))
    check(fn, args, flash.mha_reference(*map(wide, args[:4]), args[4], sm_scale=SCALE))


def test_flash_gradient():
    qkv, weights = [normal(seed, 1, 1, 256, 128) for seed in range(3)], wide(normal(3, 1, 1, 256, 128))
    fn = gradient(functools.partial(flash.flash_attention, causal=True, sm_scale=SCALE), weights)
    expected = jax.jit(gradient(functools.partial(attention, visible=CAUSAL), weights))(*qkv)
    result = check(fn, qkv, expected)
    assert len(result.reports) == 3
    assert result.not_timed["reduce_sum"] >= 1


@pytest.mark.parametrize("transform", [jax.vmap, lambda fn: gradient(jax.vmap(fn), 1.0)], ids=["vmap", "grad"])
def test_splash_with_a_stored_mask(transform):
    qkv = [normal(0, 2, 1, 256, 128, scale=SCALE), normal(1, 2, 1, 256, 128), normal(2, 2, 1, 256, 128)]
    visible = CAUSAL & ~np.tri(256, k=-100, dtype=bool)
    kernel = splash.make_splash_mha_single_device(splash.MultiHeadMask([splash.NumpyMask(visible)]))
    expected = jax.jit(transform(functools.partial(attention, scale=1.0, visible=visible)))(*qkv)
    check(transform(kernel), qkv, expected, chip="v6e")


@pytest.mark.parametrize("quantized", [False, True])
def test_paged(quantized):
    q, k, v = normal(0, 2, 4, 128, scale=SCALE), normal(1, 1, 32, 16, 128), normal(2, 1, 32, 16, 128)
    expected = jnp.stack([attention(q[b], tokens(k, b), tokens(v, b), 1.0) for b in range(2)])
    if quantized:
        k, v = map(quantization_utils.quantize_to_int8, (k, v))
    fn = functools.partial(
        paged.paged_attention, pages_per_compute_block=4, megacore_mode="batch" if quantized else None
    )
    check(fn, (q, k, v, LENGTHS, TABLE), expected, 3e-2 if quantized else 1e-2, chip="v5p" if quantized else "v5e")


RAGGED = [normal(0, 32, 8, 128), normal(1, 32, 16, 4, 128), LENGTHS, TABLE, np.int32([0, 31, 32]), np.int32([2])]


@functools.cache
def ragged_expected():
    return ragged.ref_ragged_paged_attention(*map(jnp.asarray, RAGGED), sm_scale=SCALE)


def test_ragged_with_its_tuned_blocks_times_the_same_without_values():
    fn = functools.partial(ragged.ragged_paged_attention, sm_scale=SCALE)
    full = check(fn, RAGGED, ragged_expected(), chip="v6e")
    timed = tpusim.pallas.run(fn, *(spec(*x.shape, dtype=x.dtype) for x in RAGGED[:2]), *RAGGED[2:], chip="v6e")
    assert timed.reports[0]["cycles"] == full.reports[0]["cycles"]
    assert timed.output == spec(32, 8, 128, dtype=jnp.bfloat16)


def test_grouped_matmul_and_its_gradient():
    a, b, sizes = normal(0, 256, 200), normal(1, 3, 200, 128), np.int32([100, 0, 156])

    def plain(a, b):
        return jnp.concatenate([wide(a[:100]) @ wide(b[0]), wide(a[100:]) @ wide(b[2])])

    def with_gradient(fn):
        return lambda a, b: (fn(a, b), jax.grad(lambda a, b: (fn(a, b) ** 2).sum(), (0, 1))(a, b))

    check(with_gradient(lambda a, b: megablox.gmm(a, b, sizes)), (a, b), jax.jit(with_gradient(plain))(a, b))


def test_torch_xla_ragged():
    kernel = torch_xla_kernel("ragged_paged_attention_v2").ragged_paged_attention
    fn = functools.partial(kernel, sm_scale=SCALE, num_kv_pages_per_block=8, num_queries_per_block=16)
    check(fn, RAGGED, ragged_expected(), chip="v6e")
    assert not any(hasattr(owner, name) for owner, name in [(pl, "store"), (pltpu, "TPUCompilerParams")])


@pytest.mark.filterwarnings("ignore:.*out of range")  # it reads one past the end of `lengths`, and discards the value
def test_torch_xla_multi_query():
    kernel = torch_xla_kernel("multi_queries_paged_attention_kernel").paged_attention
    q, k, v = normal(0, 2, 16, 2, 128, scale=SCALE), normal(1, 1, 32, 16, 128), normal(2, 1, 32, 16, 128)
    expected = [
        attention(q[b].swapaxes(0, 1), tokens(k, b), tokens(v, b), 1.0, np.tri(16, n, n - 16, dtype=bool)).swapaxes(
            0, 1
        )
        for b, n in enumerate(LENGTHS)
    ]
    fn = functools.partial(kernel, num_kv_pages_per_compute_block=8, num_queries_per_compute_block=8)
    check(fn, (q, k, v, LENGTHS, TABLE, np.int32([16, 16])), jnp.stack(expected))
