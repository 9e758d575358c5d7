"""Small kernels that several tests share."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

from support import normal, spec

X = normal(0, 16, 128, dtype=np.float32)


def double_kernel(x_ref, o_ref):
    o_ref[...] = x_ref[...] * 2


def double(x, **options):
    return pl.pallas_call(double_kernel, out_shape=spec(*x.shape), **options)(x)


def in_blocks(rows):
    def fn(x):
        if x.shape[0] % rows:
            raise ValueError(f"blocks of {rows} do not divide the rows")
        block = pl.BlockSpec((rows, x.shape[1]), lambda i: (i, 0))
        return double(x, grid=x.shape[0] // rows, in_specs=[block], out_specs=block)

    return fn


def racing_kernel(x_ref, o_ref, buffer, done):
    copy = pltpu.make_async_copy(x_ref, buffer, done)
    copy.start()
    o_ref[...] = buffer[...]
    copy.wait()


def racing(x):
    scratch = [pltpu.VMEM(x.shape, x.dtype), pltpu.SemaphoreType.DMA]
    in_hbm = [pl.BlockSpec(memory_space=pl.ANY)]
    return pl.pallas_call(racing_kernel, spec(*x.shape), in_specs=in_hbm, scratch_shapes=scratch)(x)


def with_shared_state(x):
    """On two cores, both write the second output."""

    def kernel(x_ref, o_ref, state_ref):
        o_ref[...] = state_ref[...] = x_ref[...]

    rows, first = pl.BlockSpec((8, 128), lambda i: (i, 0)), pl.BlockSpec((8, 128), lambda i: (0, 0))
    parallel = pltpu.CompilerParams(dimension_semantics=("parallel",))
    shapes = spec(*x.shape), spec(8, 128)
    return pl.pallas_call(kernel, shapes, grid=2, in_specs=[rows], out_specs=(rows, first), compiler_params=parallel)(x)


def repeated(f, x, times):
    return lax.fori_loop(0, times, lambda _, carried: f(carried), x)


def own_batching(f):
    wrapped = jax.custom_batching.custom_vmap(f)
    wrapped.def_vmap(lambda _, batched, x: (f(x), *batched))
    return wrapped


def own_gradient(f):
    wrapped = jax.custom_vjp(f)
    wrapped.defvjp(lambda x: (f(x), f(x)), lambda saved, g: (f(saved * g),))
    return wrapped


# By name: what puts a function under the transformation, and how often the function then runs.
WRAPPERS = {
    "jit": (lambda f: jax.jit(lambda x: {"a": f(jnp.sin(x)) + 1, "b": x}), 1),
    "vmap": (lambda f: lambda x: jax.vmap(f)(x.reshape(2, 8, 128)), 1),
    "checkpoint": (jax.checkpoint, 1),
    "scan": (lambda f: lambda x: lax.scan(lambda c, r: (f(c) + r, c), x, x[:3], reverse=True), 3),
    "while": (lambda f: lambda x: lax.while_loop(lambda c: c.max() < x.max() * 3, f, x), 2),
    "mapped while": (
        lambda f: lambda x: jax.vmap(lambda x, n: repeated(f, x, n))(x.reshape(2, 8, 128), jnp.arange(1, 3)),
        2,
    ),
    "run_state": (lambda f: pl.run_state(lambda ref: ref.set(f(ref[...]))), 1),
    "custom_vmap": (own_batching, 1),
    "custom_vjp": (lambda f: jax.value_and_grad(lambda x: own_gradient(f)(x).max()), 3),
    "fori_loop": (lambda f: lambda x: repeated(f, x, 2), 2),
    "cond": (lambda f: lambda x: lax.cond(x.max() > 0, f, lambda x: f(f(x)), x), 1),
}
