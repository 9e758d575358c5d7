"""Code that knows nothing of tpusim, inside `simulate`."""

import concurrent.futures
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from kernels import WRAPPERS, X, double, double_kernel, racing, racing_kernel, with_shared_state

import tpusim
from support import assert_close, place, spec
from tpusim.pallas import run, simulate


@pytest.mark.parametrize("outer", [lambda f: f, jax.jit], ids=["eager", "jit"])
@pytest.mark.parametrize("name", WRAPPERS)
def test_kernels_inside(name, outer):
    wrap, calls = WRAPPERS[name]
    with simulate() as simulation:
        got = outer(wrap(double))(X)
        assert 0 < len(simulation.reports) <= calls  # XLA may share equal calls, as on the chip
    assert_close(got, wrap(lambda x: x * 2)(X), 1e-6)


def test_it_reports_what_run_does():
    with simulate("v6e") as simulation:
        double(X)
    alone = run(double, X, chip="v6e")
    assert (simulation.time_us, simulation.reports[0]["lines"]) == (alone.time_us, alone.reports[0]["lines"])
    assert tpusim.run(simulation.reports[0]["job"], timing_only=True).time_us == alone.time_us


@pytest.mark.parametrize("interpret", [True, pltpu.InterpretParams()], ids=["hlo", "tpu"])
def test_a_compiled_function_is_simulated_just_inside_each_block(interpret):
    fn = jax.jit(lambda x: double(x, interpret=interpret))
    fn(X)
    for chip in ("v5e", "v5e", "v4"):
        with simulate(chip) as simulation:
            assert_close(fn(fn(X)), X * 4, 0)
        assert_close(fn(X), X * 2, 0)
        assert [report["chip"]["name"] for report in simulation.reports] == [chip] * 2


def test_a_function_compiled_ahead_of_time():
    with simulate() as simulation:
        compiled = jax.jit(double).lower(X).compile()
        assert_close(compiled(X), X * 2, 0)
    assert len(simulation.reports) == 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("interpret", [False, pltpu.InterpretParams()], ids=["compiled", "interpreted"])
def test_core_map_on_references(interpret):
    def fn(x):
        is_old = jax.__version__.startswith("0.10.")
        mesh = pltpu.create_tensorcore_mesh("core") if is_old else pltpu.TensorCoreMesh(axis_name="core")
        ref = jax.new_ref(x)

        @pl.core_map(mesh, interpret=interpret)
        def _():
            def body(buffer):
                pltpu.sync_copy(ref, buffer)
                double_kernel(buffer, buffer)
                pltpu.sync_copy(buffer, ref)

            pl.run_scoped(body, pltpu.VMEM(x.shape, x.dtype))

        return ref[...]

    with simulate() as simulation:
        assert_close(jax.jit(fn)(X), X * 2, 0)
    assert len(simulation.reports) == 1
    assert_close(run(fn, X).output, X * 2, 0)


@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float8_e4m3fn, jnp.int8, jnp.uint32, jnp.bool_])
def test_element_types(dtype):
    def copy(x_ref, o_ref):
        o_ref[...] = x_ref[...]

    x = jnp.tile((X * 3).astype(jnp.int32).astype(dtype), (2, 1))
    with simulate():
        got = pl.pallas_call(copy, spec(32, 128, dtype=dtype))(x)
    assert got.dtype == dtype
    np.testing.assert_array_equal(got, x)


def test_each_faulting_call_raises_the_fault_and_the_block_goes_on():
    fn = jax.jit(racing)
    with simulate() as simulation:
        for _ in range(3):
            with pytest.raises(tpusim.KernelFault, match=re.escape(place(racing_kernel, "= buffer"))):
                fn(X)
        double(X)
    assert len(simulation.reports) == 1
    with simulate(check=False) as simulation:
        fn(X)
    assert len(simulation.reports) == 1


def test_what_jax_refuses_is_raised_as_on_a_tpu():
    def kernel(x_ref, o_ref):
        o_ref[...] = jnp.sort(x_ref[...])

    with simulate(), pytest.raises(NotImplementedError, match="sort"):
        pl.pallas_call(kernel, X)(X)


@pytest.mark.filterwarnings("ignore:.*is marked parallel")
def test_a_race_on_an_unused_output_is_no_warning():
    with simulate("v4") as simulation:
        jax.jit(lambda x: with_shared_state(x)[0])(X)
        with pytest.warns(UserWarning, match="race: this writes state"):
            with_shared_state(X)
    assert [bool(report["warnings"]) for report in simulation.reports] == [False, True]


def test_jax_has_the_chip_in_every_thread_and_only_inside():
    def work(_):
        (device,) = jax.devices("tpu")
        mesh = jax.make_mesh((1,), ("x",))
        double(jax.device_put(X, device))
        return jax.default_backend(), device.platform, device.device_kind, mesh.devices[0].num_cores

    with simulate("v5p") as simulation, concurrent.futures.ThreadPoolExecutor(2) as pool:
        assert set(pool.map(work, range(2))) == {("tpu", "tpu", "TPU v5", 2)}
    assert len(simulation.reports) == 2
    assert jax.default_backend() == jax.devices()[0].device_kind == "cpu"
    with pytest.raises(ValueError, match="Only interpret mode"):
        double(X)


def test_the_innermost_block_has_the_call():
    with simulate("v5e") as outer:
        with simulate("v6e") as inner:
            double(X)
        double(X)
        assert run(double, X, chip="v4").reports[0]["chip"]["name"] == "v4"
    assert [[report["chip"]["name"] for report in block.reports] for block in (outer, inner)] == [["v5e"], ["v6e"]]
