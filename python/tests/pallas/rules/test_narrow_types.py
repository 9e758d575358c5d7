"""What quantized and randomised kernels use: mixed products, views of another width, packing, and random bits."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

import tpusim.pallas
from support import normal, spec, wide

X = normal(0, 64, 128, dtype=np.float32)
WORDS = np.random.default_rng(1).integers(0, 2**32, (16, 128), dtype=np.uint32)


def of_values(function, *args, **options):
    def kernel(*refs):
        refs[-1][...] = function(*(ref[...] for ref in refs[:-1]))

    return tpusim.pallas.run(pl.pallas_call(kernel, jax.eval_shape(function, *args)), *args, **options).output


def rows_of(words, bits):
    """The narrow rows that the words hold, as unsigned integers."""
    parts = [words >> shift & (1 << bits) - 1 for shift in range(0, 32, bits)]
    return np.stack(parts, 1).reshape(-1, words.shape[1])


@pytest.mark.parametrize(
    ("left", "right", "chip"),
    [
        ("bfloat16", "int8", "v5e"),
        ("bfloat16", "float4_e2m1fn", "v6e"),
        ("float8_e4m3fn", "int4", "v7x"),
        ("float8_e4m3b11fnuz", "float8_e5m2", "v5e"),
        ("int8", "int4", "v6e"),
        ("int4", "int4", "v5e"),
        ("int8", "int8", "v7x"),
    ],
)
def test_mixed_products(left, right, chip):
    a, b = jnp.round(X).astype(left), jnp.round(X[::-1] * 1.5).astype(right)
    dtype = jnp.int32 if "int" in left else jnp.float32
    got = of_values(lambda x, y: lax.dot_general(x, y, (((1,), (1,)), ((), ())), None, dtype), a, b, chip=chip)
    np.testing.assert_array_equal(got, wide(np.asarray(a)) @ wide(np.asarray(b)).T)


def test_references_of_another_width():
    def kernel(in_hbm, in_vmem, halves, nibbles, done):
        copy = pltpu.make_async_copy(in_hbm.bitcast(jnp.uint16).at[16:], halves, done)
        copy.start()
        copy.wait()
        nibbles[...] = in_vmem.bitcast(jnp.uint4)[64:]

    call = pl.pallas_call(
        kernel,
        [spec(16, 128, dtype=jnp.uint16), spec(64, 128, dtype=jnp.uint4)],
        in_specs=[pl.BlockSpec(memory_space=pl.ANY), pl.BlockSpec()],
        scratch_shapes=[pltpu.SemaphoreType.DMA],
    )
    halves, nibbles = tpusim.pallas.run(call, WORDS, WORDS).output
    np.testing.assert_array_equal(halves, rows_of(WORDS, 16)[16:])
    np.testing.assert_array_equal(np.asarray(nibbles).astype(int), rows_of(WORDS, 4)[64:])


def test_words_that_have_lost_their_axis_of_rows_unpack_again():
    def kernel(pairs, out):
        words = pairs.bitcast(jnp.uint32).reshape(16, 256)
        out[...] = words.at[8:, 128:].bitcast(jnp.bfloat16)[...]

    x = np.random.default_rng(0).standard_normal((16, 2, 256)).astype(jnp.bfloat16)
    out = tpusim.pallas.run(pl.pallas_call(kernel, spec(16, 128, dtype=x.dtype)), x).output
    np.testing.assert_array_equal(out, x[8:, :, 128:].reshape(16, 128))


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float8_e4m3fn", "float8_e5m2"])
def test_packed_data_keeps_its_bits_where_it_looks_like_a_nan(dtype):
    codes = np.arange(1 << 16).astype(f"u{jnp.dtype(dtype).itemsize}").reshape(-1, 128)
    got = of_values(lambda x: x, codes.view(dtype), check=False)
    np.testing.assert_array_equal(np.asarray(got).view(codes.dtype), codes)


def test_packing():
    def there_and_back(x):
        words = pltpu.pack_elementwise([x, -2 * x], packed_dtype=jnp.bfloat16)
        return pltpu.unpack_elementwise(words, index=1, packed_dtype=jnp.bfloat16, unpacked_dtype=jnp.float32)

    def third_byte(words):
        return pltpu.unpack_elementwise(words, index=2, packed_dtype=jnp.int8, unpacked_dtype=jnp.int32)

    np.testing.assert_array_equal(of_values(there_and_back, X), wide((-2 * X).astype(jnp.bfloat16)))
    np.testing.assert_array_equal(of_values(third_byte, WORDS), (WORDS >> 16).astype(np.int8))


@pytest.mark.parametrize("axis", [0, 1])
def test_gathers(axis):
    indices = (WORDS % 16).astype(np.int32)
    got = of_values(lambda x, i: jnp.take_along_axis(x, i, axis), X[:16], indices)
    np.testing.assert_array_equal(got, np.take_along_axis(np.asarray(X[:16]), indices, axis))


def test_rolls_with_a_stride_and_by_a_computed_amount():
    got = of_values(lambda x: pltpu.roll(x, jnp.argmax(x[:1], 1)[0], 1, stride=2, stride_axis=0), X)
    np.testing.assert_array_equal(got, [np.roll(row, np.argmax(X[0]) + 2 * i) for i, row in enumerate(np.asarray(X))])


def test_the_generator_follows_its_seed_and_moves_on():
    def kernel(out):
        for i, seeds in enumerate([(1,), (), (1,), (1, 2)]):
            if seeds:
                pltpu.prng_seed(*seeds)
            out[i] = pltpu.prng_random_bits((8, 128))

    first, second, again, other = bits = tpusim.pallas.run(
        pl.pallas_call(kernel, spec(4, 8, 128, dtype=jnp.int32))
    ).output
    np.testing.assert_array_equal(first, again)
    assert len(np.unique([first, second, other])) == 3 * 8 * 128
    assert abs(np.unpackbits(np.asarray(bits).view(np.uint8)).mean() - 0.5) < 0.01


def test_jax_random_gives_the_bits_of_the_host():
    def draw(x):
        return jax.random.bits(jax.random.key(3), x.shape)

    np.testing.assert_array_equal(of_values(draw, X), draw(X))


def test_stochastic_rounding_adds_the_bits_to_what_it_drops():
    got = of_values(lambda x, bits: pltpu.stochastic_round(x, bits, target_dtype=jnp.bfloat16), X[:16], WORDS)
    expected = (np.asarray(X[:16]).view(np.uint32) + (WORDS & 0xFFFF)) >> 16
    np.testing.assert_array_equal(np.asarray(got).view(np.uint16), expected)
