"""What the tests share: seeded arrays, plain attention, and comparisons with JAX on the host."""

import functools
import inspect
import types
import zipfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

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


def torch_xla_source(name):
    """A file of torch_xla.experimental, straight from the wheel that python/check downloads."""
    wheel = next(Path(__file__).parents[2].glob("build/python/torch_xla*.whl"), None)
    if wheel is None:
        pytest.skip("the torch-xla wheel has not been downloaded")
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(f"torch_xla/experimental/{name}.py")


@functools.cache
def torch_xla_kernel(name):
    module = types.ModuleType(name)
    exec(compile(torch_xla_source(f"pallas_kernels/{name}"), name, "exec"), vars(module))
    return module
