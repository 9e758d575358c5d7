"""What the tests share: seeded arrays, plain attention, and comparisons with JAX on the host."""

import inspect

import jax
import jax.numpy as jnp
import numpy as np

import tpusim.pallas

SCALE = 128**-0.5


def normal(seed, *shape, dtype=jnp.bfloat16, scale=1.0):
    return jnp.asarray((np.random.default_rng(seed).standard_normal(shape) * scale).astype(dtype))


def spec(*shape, dtype=jnp.float32):
    return jax.ShapeDtypeStruct(shape, dtype)


def wide(x):
    return x.astype(np.float32)


def attention(q, k, v, scale=SCALE, visible=True):
    return jax.nn.softmax(jnp.where(visible, wide(q) @ wide(k).swapaxes(-1, -2) * scale, -jnp.inf)) @ wide(v)


def assert_close(got, expected, tolerance=1e-2):
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
        assert a.shape == b.shape
        assert np.linalg.norm(a - b) <= tolerance * np.linalg.norm(b)


def check(fn, args, expected, tolerance=1e-2, **options):
    result = tpusim.pallas.run(fn, *args, **options)
    assert_close(result.output, expected, tolerance)
    return result


def place(function, text):
    """`file:line` of the line of a function that holds the text."""
    lines, first = inspect.getsourcelines(function)
    return f"{inspect.getsourcefile(function)}:{first + next(i for i, line in enumerate(lines) if text in line)}"
