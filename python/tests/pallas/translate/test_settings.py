"""Compiler parameters, memory spaces and pipelines: what a real chip takes, and what its compiler refuses."""

import dataclasses
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

import tpusim
import tpusim.pallas
from support import check, normal, place
from tpusim.pallas.translate import settings
from tpusim.pallas.translate.mosaic import Op

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
HBM, SMEM, VMEM = (pl.BlockSpec(memory_space=space) for space in (pl.ANY, pltpu.SMEM, pltpu.VMEM))
X = normal(0, 64, 256, dtype=np.float32)


def copy(x, out, *_):
    out[...] = x[...]


def copying_with(**parameters):
    return tpusim.pallas.run(pl.pallas_call(copy, X, compiler_params=pltpu.CompilerParams(**parameters)), X)


def test_every_compiler_parameter_of_this_jax_is_known():
    given = {field.name: {} if field.name == "flags" else 1 for field in dataclasses.fields(pltpu.CompilerParams)}
    assert "unchecked_loads()" in list(settings.statements(Op("func.func", []), given))


def test_an_unknown_flag_or_memory_space_is_refused_by_name():
    with pytest.raises(tpusim.Unsupported, match="the compiler flag XLA_TPU_FAST_MATH is not supported"):
        copying_with(flags={"XLA_TPU_FAST_MATH": True})
    with pytest.raises(tpusim.Unsupported, match="the memory space CMEM is not supported"):
        tpusim.pallas.run(pl.pallas_call(copy, X, scratch_shapes=[pltpu.CMEM((8, 128), X.dtype)]), X, chip="v4")


def test_internal_scratch_takes_vmem():
    used = copying_with(internal_scratch_in_bytes=1 << 20).reports[0]["vmem"]["used_bytes"]
    assert used == 2 * X.nbytes + (1 << 20)


def test_a_load_past_a_buffer_needs_the_checks_off_and_must_be_discarded():
    def loading(discards, **parameters):
        def kernel(at, x, out):
            rows = x[pl.ds(8 * at[0], 8), :]
            out[...] = jnp.where(at[0] < 8, rows, 1) if discards else rows

        params = pltpu.CompilerParams(**parameters)
        call = pl.pallas_call(kernel, X[:8], in_specs=[SMEM, VMEM], compiler_params=params)
        return tpusim.pallas.run(call, jnp.array([8]), X)

    assert (loading(True, disable_bounds_checks=True).output == 1).all()
    with pytest.raises(tpusim.KernelFault, match="loaded from outside its buffer reaches the output"):
        loading(False, disable_bounds_checks=True)
    with pytest.raises(tpusim.KernelFault, match=r"this reads x\[64:72"):
        loading(True)


FETCHES_PAST_A_SHORT_GRID = pytest.mark.xfail(
    jax.__version__.startswith("0.10."),
    reason="JAX 0.10 fills every buffer even if there are fewer steps, and never waits for the extra DMAs",
    raises=tpusim.KernelFault,
    strict=True,
)


@pytest.mark.parametrize(
    ("shape", "dtype", "block", "mode"),
    [
        ((20, 200), np.float32, (8, 128), None),
        ((20, 128), jnp.bfloat16, (32, 128), None),
        ((64, 256), np.float32, (8, 128), pl.Buffered(3)),
        pytest.param((16, 128), np.float32, (8, 128), pl.Buffered(4), marks=FETCHES_PAST_A_SHORT_GRID),
        ((64, 256), np.float32, (8, 128), pl.Buffered(4, use_lookahead=True)),
    ],
)
def test_inner_pipelines_with_ragged_edges_and_more_buffers(shape, dtype, block, mode):
    def kernel(x, out):
        source, target = (pl.BlockSpec(block, lambda i, j: (i, j), pipeline_mode=m) for m in (mode, None))
        pltpu.emit_pipeline(copy, grid=tuple(map(pl.cdiv, shape, block)), in_specs=[source], out_specs=[target])(x, out)

    x = normal(1, *shape, dtype=dtype)
    check(pl.pallas_call(kernel, x, in_specs=[HBM], out_specs=HBM), (x,), x, 0)


def test_blocks_that_are_placed_by_element():
    window = pl.BlockSpec((pl.Element(16), pl.Element(256)), lambda i: (8 * i, 0))
    call = pl.pallas_call(copy, X, grid=(4,), in_specs=[window], out_specs=pl.BlockSpec((16, 256), lambda i: (i, 0)))
    check(call, (X,), jnp.concatenate([X[8 * i : 8 * i + 16] for i in range(4)]), 0)


def test_packed_rows_are_folded_to_128_lanes_for_a_strided_load():
    def kernel(x, out):
        right_halves = x.bitcast(jnp.uint32).reshape(-1, 128)[1::2, :]
        out[...] = pltpu.bitcast(right_halves, jnp.bfloat16)

    x = X.astype(jnp.bfloat16)
    check(pl.pallas_call(kernel, x[:, 128:]), (x,), x[:, 128:], 0)


def test_an_aliased_output_may_be_revisited():
    def kernel(x, out):
        out[...] = x[...] + 1

    rows = pl.BlockSpec((16, 256), lambda _, i: (i, 0))
    call = pl.pallas_call(kernel, X, grid=(2, 4), in_specs=[rows], out_specs=rows, input_output_aliases={0: 0})
    check(call, (X,), X + 2, 1e-6)


def test_a_warning_of_the_tpus_compiler_names_the_line_and_the_cure():
    def unaligned(at, x, out):
        out[...] = x[pl.ds(at[0], 8), :]  # here

    def aligned(at, x, out):
        out[...] = x.at[pl.ds(pl.multiple_of(at[0], 8), 16), :][3:11, :]

    def run(kernel, at):
        return tpusim.pallas.run(pl.pallas_call(kernel, X[:8], in_specs=[SMEM, VMEM]), jnp.array([at]), X)

    assert (run(aligned, 8).output == X[11:19]).all()
    with pytest.raises(tpusim.KernelFault, match="9 is not a multiple of 8"):
        run(aligned, 9)
    with pytest.warns(tpusim.CompilerWarning, match=re.escape(place(unaligned, "# here")) + r".*pl\.multiple_of"):
        run(unaligned, 8)


def test_only_a_mask_that_is_itself_made_a_column_gets_a_warning():
    def run(mask_of):
        def kernel(vector, x, out):
            out[...] = jnp.where(mask_of(vector[...]), x[...], 0)

        check(pl.pallas_call(kernel, X), (X[:, 0], X), jnp.where(X[:, :1] > 0, X, 0), 0)

    run(lambda vector: vector.reshape(64, 1) > 0)
    with pytest.warns(tpusim.CompilerWarning, match="reshape the values before comparing"):
        run(lambda vector: (vector > 0).reshape(64, 1))
