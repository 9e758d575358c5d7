"""Each operation inside a kernel, against the same function in JAX on the host."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

import tpusim.pallas
from support import normal

X, Y = (normal(seed, 16, 256, dtype=np.float32) for seed in (0, 1))
WORDS = np.random.default_rng(2).integers(-(2**31), 2**31, (2, 16, 256), dtype=np.int32)
A, B = WORDS[0], (WORDS[1] >> np.arange(256, dtype=np.int32) % 32) | 1


def rounded(x):
    return x.astype(jnp.bfloat16)


def product(pattern, a, b):
    return jnp.einsum(pattern, rounded(a), rounded(b), preferred_element_type=jnp.float32)


def unsigned(x):
    return x.astype(jnp.uint32)


FLOATS = {
    "arithmetic": lambda x, y: [x - (y - x), -(x + y) * y, x / (y * y + 1) / 3, 2 - -x, x**3, jnp.square(x)],
    "exponentials": lambda x, y: [jnp.exp(x), jnp.exp2(x), jnp.log(x * x), jnp.log1p(x * x), jnp.tanh(x)],
    "roots": lambda x, y: [jnp.sqrt(abs(x)), lax.rsqrt(abs(x)), 2.0**x, abs(x) ** y, x ** jnp.round(y)],
    "trigonometry": lambda x, y: [jnp.sin(x), jnp.cos(x), jnp.tan(x / 4), lax.erf(x)],
    "activations": lambda x, y: [jax.nn.gelu(x), jax.nn.silu(x), jax.nn.relu(x), jax.nn.softplus(x), jax.nn.softmax(x)],
    "rounding": lambda x, y: [jnp.floor(x), jnp.ceil(x), jnp.round(x), lax.round(jnp.round(x * 2) / 2), jnp.sign(x)],
    "remainder": lambda x, y: [lax.rem(x, 0.5), x % 0.25],
    "comparisons": lambda x, y: [x < y, x >= y, (x > 0) & ~(y <= 0), (x > 0) ^ (y > 0), jnp.clip(x, -1, 1) == 1],
    "special values": lambda x, y: [
        jnp.isnan(jnp.log(x)),
        jnp.isfinite(1 / jnp.round(x)),
        x / 0.0,
        jnp.where(x > 0, x, jnp.nan),
    ],
    "choices": lambda x, y: [jnp.where(x > y, 1.5, -2), jnp.where(x > y, 1, 2), jnp.where(x > 0, rounded(y), 0.3)],
    "casts": lambda x, y: [rounded(x), (x * 9).astype(jnp.int8), x.astype(jnp.float8_e4m3fn), unsigned(abs(x) * 1e9)],
    "bits": lambda x, y: [lax.bitcast_convert_type(x, jnp.int32)],
    "bf16": lambda x, y: [rounded(x) * 0.1, jnp.maximum(rounded(x), rounded(y))],
    "reductions": lambda x, y: [x.sum(0), x.max(1), x.min(1, keepdims=True), x - x.mean(), y * x.max(0), x.var(1)],
    "positions": lambda x, y: [jnp.argmax(x, 1), jnp.argmin(x, 0), jnp.any(x > 2.5, 1), jnp.all(x > -2.5, 1)],
    "repeats": lambda x, y: [
        jnp.broadcast_to(x[:, :1], x.shape).sum(1),
        jnp.tile(x[:, :1], (1, 3)),
        jnp.tile(x, (2, 2)),
    ],
    "rearranging": lambda x, y: [x.T, x[8:, 128:], x[3], x.reshape(2, 8, 256).swapaxes(0, 1), x.reshape(32, 128)],
    "joining": lambda x, y: [jnp.concatenate([x, y]), jnp.stack([x, y]), jnp.concatenate([x, jnp.ones_like(x)], 1)],
    "vectors": lambda x, y: [x[0] + y[1], x[0][:, None] * y[0][None, :], x.sum(1)[None, :] + y.sum(1)[:, None]],
    "scalars": lambda x, y: [x * x[1, 2], jnp.where(x.sum() > 0, x, y), x + jnp.exp(y.max()), x * (x > 0).sum()],
    "products": lambda x, y: [product(p, x, y) for p in ("ik,jk->ij", "ki,kj->ij", "ik,jk->ji")],
    "batched products": lambda x, y: [product("bik,bjk->bij", x.reshape(2, 8, 256), y.reshape(2, 8, 256))],
    "full precision": lambda x, y: [jnp.dot(x, y.T, precision="highest") + 1],
    "carried tiles": lambda x, y: [
        *lax.fori_loop(0, 3, lambda i, c: (c[1] + i, c[0], c[2] * 2), (x, y * 0, x.max()))[:2]
    ],
    "carried sums": lambda x, y: [x + lax.fori_loop(0, 3, lambda i, c: c + (y > i).sum(), 0)],
}
INTEGERS = {
    "arithmetic": lambda a, b: [a + b, a - b, a * b, -a, abs(b), jnp.minimum(a, b), jnp.maximum(a, b)],
    "division": lambda a, b: [a // b, a % b, lax.div(a, b), lax.rem(a, b), a // 8, a % 7],
    "bits": lambda a, b: [a & b, a | b, a ^ b, ~a, a << (b & 31), a >> (b & 31), (a & 3) + (b | 4) << 1],
    "unsigned": lambda a, b: [
        f(unsigned(a), unsigned(b)) for f in (lax.div, lax.rem, lax.lt, lax.ge, lax.max, lax.min)
    ],
    "unsigned by constants": lambda a, b: [unsigned(a) >> 3, unsigned(a) // 8, unsigned(a) % 8, unsigned(a) % 3],
    "casts": lambda a, b: [a.astype(t).astype(jnp.int32) for t in (jnp.int8, jnp.uint8, jnp.int16, jnp.uint16, bool)],
    "to floats": lambda a, b: [a.astype(jnp.float32), unsigned(a).astype(jnp.float32), (a > b).astype(jnp.float32)],
}
INTEGER_TILES = {
    **INTEGERS,
    "product": lambda a, b: [jnp.dot(a.astype(jnp.int8), b.astype(jnp.int8).T, preferred_element_type=jnp.int32)],
    "positions": lambda a, b: [a + lax.broadcasted_iota(jnp.int32, a.shape, 1), a.sum(1), a.max(0)],
}


def assert_same(got, expected):
    for a, b in zip(got, expected, strict=True):
        assert a.dtype == b.dtype
        if jnp.issubdtype(b.dtype, jnp.floating):
            np.testing.assert_allclose(np.asarray(a, np.float32), np.asarray(b, np.float32), rtol=2e-5, atol=2e-5)
        else:
            np.testing.assert_array_equal(a, b)


def in_kernel(function, *args, like=None):
    def kernel(x, y, *outputs):
        for output, value in zip(outputs, function(x[...], y[...]), strict=True):
            output[...] = value

    return tpusim.pallas.run(pl.pallas_call(kernel, out_shape=jax.eval_shape(like or function, *args)), *args).output


@pytest.mark.parametrize("name", FLOATS)
def test_float_tiles(name):
    assert_same(in_kernel(FLOATS[name], X, Y), jax.jit(FLOATS[name])(X, Y))


@pytest.mark.parametrize("name", INTEGER_TILES)
def test_integer_tiles(name):
    assert_same(in_kernel(INTEGER_TILES[name], A, B), jax.jit(INTEGER_TILES[name])(A, B))


@pytest.mark.parametrize(("functions", "name"), [(INTEGERS, name) for name in INTEGERS] + [(FLOATS, "arithmetic")])
def test_scalars(functions, name):
    function, args = functions[name], (A[0], B[0]) if functions is INTEGERS else (X[0], Y[0])

    def kernel(a, b, *outputs):
        @pl.loop(0, a.shape[0])
        def _(i):
            for output, value in zip(outputs, function(a[i], b[i]), strict=True):
                output[i] = value

    expected = jax.jit(function)(*args)
    smem = pl.BlockSpec(memory_space=pltpu.SMEM)
    call = pl.pallas_call(kernel, out_shape=expected, in_specs=[smem] * 2, out_specs=[smem] * len(expected))
    assert_same(tpusim.pallas.run(call, *args).output, expected)


def test_operations_of_the_tpu_alone():
    def on_tpu(x, y):
        return [
            pltpu.roll(x, 5, 1),
            pl.reciprocal(y),
            pltpu.bitcast(pltpu.bitcast(rounded(x), jnp.int32) << 16, x.dtype),
        ]

    def on_host(x, y):
        return [jnp.roll(x, 5, 1), 1 / y, rounded(x)[::2].astype(x.dtype)]

    assert_same(in_kernel(on_tpu, X, Y, like=on_host), on_host(X, Y))
