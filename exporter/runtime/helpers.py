"""An exported module gets a copy of each of these functions that it calls. They may use only what it imports."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental.pallas import tpu as pltpu


def _check_types(wanted, *arrays):
    for (name, spec), array in zip(wanted.items(), arrays, strict=True):
        if (array.shape, array.dtype) != (spec.shape, spec.dtype):
            raise ValueError(
                f"{name} is {array.dtype}{array.shape}, but this kernel was exported for {spec.dtype}{spec.shape}"
            )


def _mesh(axes):
    return jax.make_mesh(tuple(axes.values()), tuple(axes), axis_types=(jax.sharding.AxisType.Auto,) * len(axes))


def _dot(a, b, precision=None):
    """a @ b, summed in 32 bits."""
    sums = jnp.int32 if jnp.issubdtype(a.dtype, jnp.integer) else jnp.float32
    return lax.dot_general(a, b, (((1,), (0,)), ((), ())), precision, sums)


def _dot_transposed(a, b, precision=None):
    """a @ b.T, summed in 32 bits. The matrix unit transposes b as it takes it in."""
    sums = jnp.int32 if jnp.issubdtype(a.dtype, jnp.integer) else jnp.float32
    return lax.dot_general(a, b, (((1,), (1,)), ((), ())), precision, sums)


def _wait_copy(ref, semaphore):
    """Waits for as many bytes as the reference holds."""
    pltpu.make_async_copy(ref, ref, semaphore).wait()


def _fill(smem_ref, scalar):
    for index in np.ndindex(smem_ref.shape):
        smem_ref[index] = scalar


def _take(x, indices, axis):
    return jnp.concatenate([lax.slice_in_dim(x, index, index + 1, axis=axis) for index in indices], axis)


def _multiply_high(a, b):
    """The upper half of the whole product."""
    bits = jnp.iinfo(a.dtype).bits
    if bits < 32:
        return (a.astype(jnp.int32) * b.astype(jnp.int32) >> bits).astype(a.dtype)
    low = ((a & 0xFFFF) * (b & 0xFFFF) >> 16) & 0xFFFF
    middle = (a >> 16) * (b & 0xFFFF) + low
    other = (a & 0xFFFF) * (b >> 16) + (middle & 0xFFFF)
    return (a >> 16) * (b >> 16) + (middle >> 16) + (other >> 16)
