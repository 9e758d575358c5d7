"""The kinds of kernel that the Pallas tutorials teach."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

import tpusim.pallas
from support import check, normal, spec

X, Y = (normal(seed, 32, 256, dtype=np.float32) for seed in (0, 1))
HBM, SMEM = pl.BlockSpec(memory_space=pl.ANY), pl.BlockSpec(memory_space=pltpu.SMEM)
ROWS = pl.BlockSpec((8, 256), lambda i: (i, 0))
exact = functools.partial(check, tolerance=1e-6)


def add(x_ref, y_ref, o_ref):
    o_ref[...] = x_ref[...] + y_ref[...]


def test_without_a_grid():
    result = exact(pl.pallas_call(add, out_shape=X), (X, Y), X + Y)
    assert {name: t["read_bytes"] for name, t in result.reports[0]["hbm"]["tensors"].items()} == {
        "x": X.nbytes,
        "y": Y.nbytes,
        "o": 0,
    }


def test_vectors():
    x, block = jnp.arange(2048), pl.BlockSpec((1024,), lambda i: (i,))
    exact(pl.pallas_call(add, out_shape=x, grid=2, in_specs=[block] * 2, out_specs=block), (x, x), 2 * x)


@pytest.mark.parametrize("chip", ["v4", "v5e"])
def test_blocks_that_overhang_on_every_core(chip):
    x, parallel = X[:27], pltpu.CompilerParams(dimension_semantics=["parallel"])
    call = pl.pallas_call(add, out_shape=x, grid=4, in_specs=[ROWS] * 2, out_specs=ROWS, compiler_params=parallel)
    result = exact(call, (x, x), 2 * x, chip=chip)
    assert result.reports[0]["stages"][0]["cores"] == (2 if chip == "v4" else 1)


def test_reduction_over_the_grid():
    def kernel(x_ref, o_ref):
        @pl.when(pl.program_id(0) == 0)
        def _():
            o_ref[...] = jnp.zeros_like(o_ref)

        o_ref[...] += x_ref[...] / pl.num_programs(0)

    first = pl.BlockSpec((8, 256), lambda i: (0, 0))
    call = pl.pallas_call(kernel, out_shape=spec(8, 256), grid=4, in_specs=[ROWS], out_specs=first)
    exact(call, (X,), X.reshape(4, 8, 256).mean(0))


def test_scalar_prefetch_and_a_run_time_grid():
    def gather(order, count, x):
        def kernel(order_ref, x_ref, o_ref):
            o_ref[...] = x_ref[...] * pl.num_programs(0)

        chosen = pl.BlockSpec((8, 256), lambda i, order: (order[i], 0))
        grid = pltpu.PrefetchScalarGridSpec(1, (count,), [chosen], pl.BlockSpec((8, 256), lambda i, _: (i, 0)))
        return pl.pallas_call(kernel, out_shape=x, grid_spec=grid)(order, x)[:16]

    with pytest.warns(UserWarning, match="never written"):
        exact(gather, (np.array([3, 1, 0, 0], np.int32), np.int32(2), X), 2 * jnp.concatenate([X[24:], X[8:16]]))


def test_scalars_in_smem():
    def kernel(scale_ref, x_ref, o_ref, total_ref):
        o_ref[...] = x_ref[...] * scale_ref[0]
        total_ref[0, 0] = x_ref[...].sum()

    whole = pl.BlockSpec()
    call = pl.pallas_call(kernel, out_shape=(X, spec(1, 1)), in_specs=[SMEM, whole], out_specs=(whole, SMEM))
    check(call, (jnp.array([2.5]), X), (X * 2.5, X.sum().reshape(1, 1)), 1e-4)


def test_manual_dma_with_two_buffers():
    def kernel(x_ref, o_ref, buffer, done):
        def copy(i):
            return pltpu.make_async_copy(x_ref.at[pl.ds(i * 8, 8)], buffer.at[i % 2], done.at[i % 2])

        copy(0).start()

        @pl.loop(0, 4)
        def _(i):
            pl.when(i < 3)(lambda: copy(i + 1).start())
            copy(i).wait()
            o_ref[pl.ds(pl.multiple_of(i * 8, 8), 8)] = buffer[i % 2] + 1

    scratch = [pltpu.VMEM((2, 8, 256), X.dtype), pltpu.SemaphoreType.DMA((2,))]
    exact(pl.pallas_call(kernel, out_shape=X, in_specs=[HBM], scratch_shapes=scratch), (X,), X + 1)


def test_dma_of_a_run_time_size_read_by_dma():
    def kernel(count_ref, x_ref, o_ref, count):
        pltpu.sync_copy(count_ref, count)
        o_ref[...] = jnp.zeros_like(o_ref)
        pltpu.sync_copy(x_ref.at[pl.ds(8, count[0])], o_ref.at[pl.ds(0, count[0])])

    call = pl.pallas_call(kernel, out_shape=X, in_specs=[HBM] * 2, scratch_shapes=[pltpu.SMEM((1,), jnp.int32)])
    count = np.array([16], np.int32)
    full = exact(call, (count, X), jnp.concatenate([X[8:24], jnp.zeros((16, 256))]))
    timed = tpusim.pallas.run(call, count, spec(32, 256))
    assert timed.reports[0]["hbm"] == full.reports[0]["hbm"]
    assert full.reports[0]["hbm"]["tensors"]["x"]["read_bytes"] == 16 * 256 * 4


def test_run_scoped_twice_in_the_same_space():
    def kernel(x_ref, o_ref):
        def body(buffer):
            buffer[...] = x_ref[...] * 2
            return buffer[...] + 1

        o_ref[...] = sum(pl.run_scoped(body, pltpu.VMEM(x_ref.shape, x_ref.dtype)) for _ in range(2))

    result = exact(pl.pallas_call(kernel, out_shape=X, grid=4, in_specs=[ROWS], out_specs=ROWS), (X,), X * 4 + 2)
    assert result.reports[0]["vmem"]["declared_bytes"] == (2 + 2 + 1) * X[:8].nbytes


@pytest.mark.parametrize("rows", [32, 24])
def test_emit_pipeline(rows):
    def kernel(*refs):
        block = pl.BlockSpec((16, 128), lambda i, j: (i, j))
        pltpu.emit_pipeline(add, grid=(2, 2), in_specs=[block] * 2, out_specs=[block])(*refs)

    x, y = X[:rows], Y[:rows]
    exact(pl.pallas_call(kernel, out_shape=x, in_specs=[HBM] * 2, out_specs=HBM), (x, y), x + y)


def test_scratch_in_hbm():
    def kernel(x_ref, o_ref, spilled):
        pltpu.sync_copy(x_ref, spilled)
        pltpu.sync_copy(spilled, o_ref)

    result = exact(pl.pallas_call(kernel, out_shape=X, scratch_shapes=[pltpu.HBM(X.shape, X.dtype)]), (X,), X)
    assert result.reports[0]["hbm"]["tensors"]["spilled"]["write_bytes"] == X.nbytes


def test_aliased_blocks_keep_what_is_not_visited():
    call = pl.pallas_call(add, out_shape=X, grid=2, in_specs=[ROWS] * 2, out_specs=ROWS, input_output_aliases={1: 0})
    exact(call, (X, Y), Y.at[:16].add(X[:16]))


def test_aliased_cache_update():
    def kernel(row_ref, new_ref, _, cache_ref):
        pltpu.sync_copy(new_ref, cache_ref.at[pl.ds(row_ref[0], 8)])

    specs = dict(in_specs=[SMEM, pl.BlockSpec(), HBM], out_specs=HBM)
    call = pl.pallas_call(kernel, out_shape=X, input_output_aliases={2: 0}, **specs)
    exact(call, (np.array([16], np.int32), Y[:8], X), X.at[16:24].set(Y[:8]))


def test_strided_and_masked_access():
    def kernel(x_ref, o_ref):
        o_ref[pl.ds(0, 16, 2)] = x_ref[pl.ds(1, 16, 2)]
        o_ref[pl.ds(1, 16, 2)] = x_ref[pl.ds(0, 16, 2)]
        pltpu.store(o_ref, jnp.zeros_like(o_ref), mask=o_ref[...] < 0)

    exact(pl.pallas_call(kernel, out_shape=X), (X,), jnp.maximum(X.reshape(16, 2, 256)[:, ::-1].reshape(32, 256), 0))


def test_loops_and_branches_with_results():
    def body(n, x):
        steps, _ = lax.while_loop(lambda c: c[1] != 1, lambda c: (c[0] + 1, collatz(c[1])), (0, n))
        return lax.switch(steps % 3, [lambda: x, lambda: x * steps, lambda: jnp.ones_like(x)])

    def collatz(n):
        return lax.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1)

    def kernel(x_ref, o_ref):
        o_ref[...] = body(pl.program_id(0) + 1, x_ref[...])

    expected = jnp.concatenate([body(i + 1, X[8 * i : 8 * i + 8]) for i in range(4)])
    exact(pl.pallas_call(kernel, out_shape=X, grid=4, in_specs=[ROWS], out_specs=ROWS), (X,), expected)


def test_masks_as_inputs():
    def kernel(mask_ref, x_ref, o_ref):
        o_ref[...] = jnp.where(mask_ref[...], x_ref[...], 0)

    exact(pl.pallas_call(kernel, out_shape=X), (Y > 0, X), X * (Y > 0))


@pytest.mark.parametrize("style", ["kernel", "core_map"])
def test_one_program_for_each_core(style):
    def body(x_ref, o_ref):
        half = pl.ds(lax.axis_index("core") * 16, 16)

        @functools.partial(pl.run_scoped, buffer=pltpu.VMEM((16, 256), X.dtype))
        def _(buffer):
            pltpu.sync_copy(x_ref.at[half], buffer)
            buffer[...] *= 3
            pltpu.sync_copy(buffer, o_ref.at[half])

    def triple(x):
        is_old = jax.__version__.startswith("0.10.")
        mesh = pltpu.create_tensorcore_mesh("core") if is_old else pltpu.TensorCoreMesh(axis_name="core")
        if style == "kernel":
            return pl.kernel(body, out_type=x, mesh=mesh)(x)
        ref = jax.new_ref(x)
        pl.core_map(mesh)(lambda: body(ref, ref))
        return ref[...]

    assert exact(triple, (X,), X * 3, chip="v5p").reports[0]["stages"][0]["cores"] == 2


def test_debug_print(capsys):
    def kernel(x_ref, o_ref):
        pl.debug_print('step "{}" of {} # é', pl.program_id(0), 4)
        o_ref[...] = x_ref[...]

    exact(pl.pallas_call(kernel, out_shape=X, grid=4, in_specs=[ROWS], out_specs=ROWS), (X,), X)
    assert 'step " 3 " of 4 # é' in capsys.readouterr().err
