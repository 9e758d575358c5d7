"""Kernels whose control flow depends on their data, and loops that ask to be unrolled."""

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

import tpusim
import tpusim.pallas
from support import check, normal, spec

HBM, SMEM, VMEM = (pl.BlockSpec(memory_space=space) for space in (pl.ANY, pltpu.SMEM, pltpu.VMEM))
X = normal(0, 8, 128, dtype=np.float32)
LOGITS, EXPERTS = normal(1, 4, 1, 128, dtype=np.float32), normal(2, 128, 8, 128, dtype=np.float32)


def routed(rows=8):
    """Each token fetches the expert of its largest logit, unless that is a high one."""

    def kernel(logits, experts, out):
        expert = jnp.argmax(logits[...], 1).max()
        out[...] = jnp.zeros_like(out)
        pl.when(expert < 100)(lambda: pltpu.sync_copy(experts.at[expert, :rows], out))

    token, result = pl.BlockSpec((None, 1, 128), lambda i: (i, 0, 0)), pl.BlockSpec((rows, 128), lambda i: (i, 0))
    return pl.pallas_call(kernel, spec(4 * rows, 128), grid=(4,), in_specs=[token, HBM], out_specs=result)


def test_routing_is_timed_from_the_logits_alone():
    logits = LOGITS.at[1, 0, 120].set(9).at[2, 0, 7].set(9)
    chosen = logits.argmax(2)[:, 0]
    expected = EXPERTS[chosen] * (chosen < 100)[:, None, None]
    result = check(routed(), (logits, EXPERTS), expected.reshape(32, 128), 0)
    assert tpusim.pallas.run(routed(), logits, spec(*EXPERTS.shape)).time_us == result.time_us
    sweep = tpusim.pallas.tune(routed, {"rows": [8]}, logits, spec(*EXPERTS.shape))
    assert sweep.best["report"]["time_us"] == result.time_us
    with pytest.raises(tpusim.InputError, match="depends on the values of logits;"):
        tpusim.pallas.run(routed(), spec(*LOGITS.shape), EXPERTS)


def test_a_loop_that_runs_until_its_values_converge():
    def halve(x):
        return lax.while_loop(lambda x: jnp.abs(x).max() > 0.01, lambda x: x * 0.5, x)

    def kernel(x, out):
        out[...] = halve(x[...])

    call = pl.pallas_call(kernel, X)
    assert check(call, (X * 1024,), halve(X), 0).time_us > tpusim.pallas.run(call, X, timing_only=True).time_us


def test_a_count_in_smem_and_an_index_into_vmem_need_no_values():
    def kernel(x, count, row):
        count[0] = (x[...] > 0).sum()
        row[...] = x[pl.ds(count[0] % 8, 1), :]

    call = pl.pallas_call(kernel, [spec(1, dtype=jnp.int32), spec(1, 128)], out_specs=[SMEM, VMEM])
    count = (X > 0).sum()
    result = check(call, (X,), [count[None], X[count % 8][None]], 0)
    assert tpusim.pallas.run(call, spec(8, 128)).time_us == result.time_us


def test_a_branch_on_a_float_in_smem():
    def kernel(scale, x, out):
        out[...] = lax.cond(scale[0] > 0.5, lambda: x[...] * scale[0], lambda: x[...])

    call = pl.pallas_call(kernel, X, in_specs=[SMEM, VMEM])
    check(call, (jnp.array([2.0]), X), 2 * X, 0)
    check(call, (jnp.array([0.25]), X), X, 0)


def test_a_loop_may_count_on_from_a_truth_value():
    def kernel(table, out):
        out[0] = lax.while_loop(lambda n: n < 7, lambda n: n + 2, (table[0] == 1).astype(jnp.int32))

    call = pl.pallas_call(kernel, spec(1, dtype=jnp.int32), in_specs=[SMEM], out_specs=SMEM)
    check(call, (jnp.array([1]),), jnp.array([7]), 0)


def test_a_partly_unrolled_loop_runs_every_trip_and_is_quicker():
    def summing(unroll):
        def kernel(x, out):
            out[...] = lax.fori_loop(1, 128, lambda i, total: total + x[i], x[0], unroll=unroll)

        return check(pl.pallas_call(kernel, X), (EXPERTS,), EXPERTS.sum(0), 1e-5)

    assert summing(8).time_us < summing(1).time_us


def test_a_debug_check_that_fails_is_a_fault():
    def kernel(x, out):
        pl.debug_check(x[...].max() < 100, "too large")
        out[...] = x[...]

    with pl.enable_debug_checks(True):
        check(pl.pallas_call(kernel, X), (X,), X, 0)
        with pytest.raises(tpusim.KernelFault, match="this assertion does not hold: too large"):
            tpusim.pallas.run(pl.pallas_call(kernel, X), X + 100)
