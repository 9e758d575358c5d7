"""The code around the kernels, what a result holds, and what is refused."""

import base64
import gzip
import json
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from kernels import WRAPPERS, X, double, double_kernel, racing, racing_kernel, with_shared_state

import tpusim
import tpusim.pallas
from support import check, place, spec


def on_x(kernel, **options):
    return tpusim.pallas.run(pl.pallas_call(kernel, out_shape=X, **options), X)


@pytest.mark.parametrize("name", WRAPPERS)
def test_kernels_inside(name):
    wrap, calls = WRAPPERS[name]
    result = check(wrap(double), (X,), wrap(lambda x: x * 2)(X), 1e-6)
    assert len(result.reports) == calls
    assert result.time_us == sum(report["time_us"] for report in result.reports)


def test_code_that_asks_for_its_platform_takes_the_tpu_path():
    def fn(x):
        assert jax.default_backend() == "tpu"
        scale = pltpu.get_tpu_info().generation
        return lax.platform_dependent(x, cpu=lambda x: x, tpu=double) * scale

    check(fn, (X,), X * 10, chip="v5e")
    check(fn, (X,), X * 12, chip={"base": "v6e", "clock_ghz": 1.0})
    assert jax.devices()[0].platform == jax.default_backend() == "cpu"


def test_a_kernel_that_asks_to_be_interpreted_is_simulated():
    result = check(lambda x: double(x, interpret=True), (X,), X * 2)
    assert result.time_us == tpusim.pallas.run(double, X).time_us


def test_effects_around_the_calls_happen():
    seen = []
    check(lambda x: (jax.debug.callback(seen.append, x.sum()), double(x))[1], (X,), X * 2)
    jax.effects_barrier()
    assert seen == [X.sum()]


def test_only_arrays_are_traced():
    check(lambda x, rows, name: double(x[:rows], name=name), (X, 8, "for"), X[:8] * 2)


def test_operations_around_the_calls_are_listed():
    result = tpusim.pallas.run(lambda x: jnp.exp(double(jnp.exp(x))).T, spec(16, 128))
    assert result.not_timed == {"exp": 2, "transpose": 1}
    assert result.output == spec(128, 16)
    assert "around them (see total_us): exp x2, transpose x1" in repr(result)


def test_cycles_are_charged_to_python_lines():
    def kernel(x_ref, o_ref):
        def step(_, x):
            x = jnp.sin(x) + 1
            x = jnp.where(x > 1, x, 3)
            return jnp.sin(x)

        o_ref[...] = lax.fori_loop(0, 8, step, x_ref[...], unroll=True)

    result = on_x(kernel)
    lines = {f"{line['file']}:{line['line']}": line for line in result.reports[0]["lines"]}
    assert tpusim.run(result.reports[0]["job"]).report["lines"] == result.reports[0]["lines"]
    for text in ("x = jnp.sin(x) + 1", "return jnp.sin(x)"):
        assert lines[place(kernel, text)]["text"] == text
        assert lines[place(kernel, text)]["cycles"] > 100
    assert all(line.endswith(place(kernel, "where")) for line in result.sources[0].split("\n") if " = where(" in line)


def test_a_fault_names_the_python_line_and_leaves_the_source(tmp_path):
    with pytest.raises(tpusim.KernelFault, match=re.escape(place(racing_kernel, "= buffer"))):
        tpusim.pallas.run(racing, X, save=tmp_path)
    assert "start_copy(x, buffer" in (tmp_path / "0_racing_kernel.tile").read_text()


def test_an_unchecked_run_is_timed_in_spite_of_a_race():
    assert tpusim.pallas.run(racing, X, check=False).time_us > 0


def test_keywords_reach_the_function_and_their_arrays_are_traced():
    def fn(*, x, rows):
        return double(x[:rows])

    check(fn, (), X[:8] * 2, kwargs={"x": X, "rows": 8})
    assert tpusim.pallas.run(fn, kwargs={"x": spec(16, 128), "rows": 8}).output == spec(8, 128)


def test_a_chip_of_ones_own_is_what_the_kernel_is_told_of():
    @jax.jit
    def fn(x):
        return double(x) * (pltpu.get_tpu_info().vmem_capacity_bytes >> 20)

    check(fn, (X,), X * 2 * 128, chip="v5e")
    check(fn, (X,), X * 2 * 32, chip={"base": "v5e", "vmem.capacity_mib": 32})


def test_a_vmem_limit_above_the_capacity_is_capped():
    greedy = pltpu.CompilerParams(vmem_limit_bytes=100 << 20)
    result = tpusim.pallas.run(lambda x: double(x, compiler_params=greedy), X, chip="v7x")
    assert result.reports[0]["vmem"]["limit_bytes"] == 64 << 20


def test_a_saved_kernel_can_be_moved_edited_and_run(tmp_path):
    result = tpusim.pallas.run(double, X, save=tmp_path / "first")
    folder = (tmp_path / "first").rename(tmp_path / "second")
    source = folder / "0_double_kernel.tile"
    assert source.read_text() == result.sources[0]
    source.write_text(source.read_text().replace("* 2.0", "* 3.0"))
    np.testing.assert_array_equal(tpusim.run(folder / "0_double_kernel.json").outputs["o"], X * 3)


def test_the_kernels_own_vmem_limit_holds_unless_replaced():
    def limited(x):
        return double(x, compiler_params=pltpu.CompilerParams(vmem_limit_bytes=2**20))

    with pytest.raises(tpusim.DoesNotFit, match="VMEM"):
        tpusim.pallas.run(limited, spec(1024, 256))
    assert tpusim.pallas.run(limited, spec(1024, 256), vmem_limit_mib=4).reports[0]["vmem"]["limit_bytes"] == 2**22


def test_tables_need_values():
    def kernel(count_ref, x_ref, o_ref):
        o_ref[...] = lax.fori_loop(0, count_ref[0], lambda _, x: x * x, x_ref[...])

    call = pl.pallas_call(kernel, out_shape=X, in_specs=[pl.BlockSpec(memory_space=pltpu.SMEM), pl.BlockSpec()])
    with pytest.raises(tpusim.InputError, match="depends on the values of count; pass arrays"):
        tpusim.pallas.run(call, spec(1, dtype=np.int32), X)


def test_what_jax_refuses_is_an_input_error():
    block = pl.BlockSpec((6, 128), lambda i: (i, 0))
    with pytest.raises(tpusim.InputError, match=rf"{place(double_kernel, 'def')}: JAX refuses.*divisible by 8"):
        on_x(double_kernel, grid=4, in_specs=[block], out_specs=block)


def test_what_jax_refuses_of_one_operation_names_that_line():
    def kernel(x_ref, o_ref):
        doubled = x_ref[...] * 2
        o_ref[...] = doubled[::-1]

    with pytest.raises(tpusim.InputError, match=re.escape(place(kernel, "::-1") + ": ")):
        on_x(kernel)


def test_a_function_without_a_kernel_has_only_a_total():
    result = check(jnp.exp, (X,), jnp.exp(X))
    assert result.total_us > result.time_us == 0


def test_running_under_jit_is_refused():
    with pytest.raises(tpusim.InputError, match="put jit, vmap and grad inside"):
        jax.jit(lambda x: tpusim.pallas.run(double, x).output)(X)


def test_an_unknown_chip_is_refused():
    with pytest.raises(tpusim.InputError, match="v5e"):
        tpusim.pallas.run(double, X, chip="v9")


@pytest.mark.filterwarnings("ignore:.*is marked parallel")
def test_two_cores_that_write_one_output_get_a_warning_unless_it_is_unused():
    call = with_shared_state
    with pytest.warns(UserWarning, match=r"race: this writes state.*core 1 writes there too"):
        tpusim.pallas.run(call, X, chip="v4")
    assert check(lambda x: call(x)[0], (X,), X, 0, chip="v4").reports[0]["warnings"] == []
    twice = tpusim.pallas.tune(lambda _: lambda x: call(call(x)[0])[0], {"_": [0]}, X, chip="v4")
    assert len(twice.best["report"]["stages"]) == 2


def test_the_simulated_device_holds_arrays():
    check(lambda x: double(jax.device_put(x, jax.devices("tpu")[0])), (X,), X * 2)


def test_the_page_has_every_call_with_its_timeline():
    with tpusim.pallas.simulate() as simulation:
        double(jnp.tile(double(X), (4, 1)))
    packed = re.findall(r">([\w+/=]+)</script>", simulation.html())[-1]
    document = json.loads(gzip.decompress(base64.b64decode(packed)))
    assert [report["cycles"] for report in document["reports"]] == [report["cycles"] for report in simulation.reports]
    assert [bool(trace) for trace in document["traces"]] == [True, True]
