"""`tpusim.pallas.tune`: its points, a table of cases, and other processes that trace."""

import os
import threading
import time

import jax
import kernels
import pytest
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

import tpusim
from support import spec
from tpusim import _parallel
from tpusim.pallas import run, tune

SHORT, LONG = spec(64, 512), spec(8192, 512)
X = spec(4096, 1024)


def doubler(rows, limit=None):
    def kernel(x_ref, o_ref):
        o_ref[...] = x_ref[...] * 2

    block, params = pl.BlockSpec((rows, 1024), lambda i: (i, 0)), pltpu.CompilerParams(vmem_limit_bytes=limit)
    return pl.pallas_call(kernel, X, grid=4096 // rows, in_specs=[block], out_specs=block, compiler_params=params)


def by_value(sweep, key):
    return {point["values"][key]: point for point in sweep.points}


def cycles(sweep):
    return [point["report"]["cycles"] for point in sweep.points]


def test_tune_keeps_every_point_with_its_reason():
    sweep = tune(doubler, {"rows": [6, 8, 256, 2048]}, X)
    points = by_value(sweep, "rows")
    assert [points[rows]["status"] for rows in (6, 8, 256, 2048)] == ["invalid", "ok", "ok", "does_not_fit"]
    assert "divisible by 8" in points[6]["reason"]
    assert sweep.best["values"] == {"rows": 256}
    assert sweep.best["report"]["cycles"] == run(doubler(256), X).reports[0]["cycles"]


def test_tune_times_several_calls_each_under_its_own_limit():
    def make(rows):
        return lambda x: doubler(rows, limit=2 * 2**20)(doubler(512)(x))

    points = by_value(tune(make, {"rows": [64, 256]}, X), "rows")
    alone = [report["cycles"] for report in run(make(64), X).reports]
    assert [stage["cycles"] for stage in points[64]["report"]["stages"]] == alone
    assert points[256]["status"] == "does_not_fit"


@pytest.mark.parametrize(
    ("space", "error", "message"),
    [
        ({"rows": []}, tpusim.InputError, "give a list of values"),
        ({"rows": 8}, tpusim.InputError, "give a list of values"),
        ({}, tpusim.InputError, "has 0 points"),
        ({"rows": range(1000), "limit": range(1000)}, tpusim.InputError, "has 1000000 points"),
        ({"row": [8, 16]}, TypeError, "unexpected keyword argument 'row'"),
    ],
)
def test_tune_refuses(space, error, message):
    with pytest.raises(error, match=message):
        tune(doubler, space, X)


def test_each_case_has_its_own_winner():
    sweep = tune(kernels.in_blocks, {"rows": [8, 64, 512]}, cases={"short": [SHORT], "long": LONG, "odd": [spec(3)]})
    times = {rows: run(kernels.in_blocks(rows), SHORT).time_us for rows in (8, 64)}
    assert sweep.winners == [
        {"case": "short", "rows": min(times, key=times.get), "time_us": min(times.values())},
        {"case": "long", "rows": 512, "time_us": run(kernels.in_blocks(512), LONG).time_us},
        {"case": "odd"},
    ]


def test_a_winner_that_the_tpu_compiler_would_refuse_gets_a_warning():
    def make(dtype):
        def kernel(x_ref, o_ref):
            x = x_ref[...].astype(dtype)
            o_ref[...] = jax.numpy.dot(x, x, preferred_element_type="float32")

        return pl.pallas_call(kernel, spec(128, 128))

    tune(make, {"dtype": ["float32"]}, spec(128, 128), chip="v3")
    with pytest.warns(tpusim.CompilerWarning, match="at the best point.*bf16"):
        tune(make, {"dtype": ["bfloat16"]}, spec(128, 128), chip="v3")
    with pytest.warns(tpusim.CompilerWarning, match="bf16"):
        run(make("bfloat16"), spec(128, 128), chip="v3")


def test_keywords_and_no_check():
    def make(rows):
        return lambda *, x: kernels.racing(x[:rows])

    with pytest.raises(tpusim.KernelFault, match="race"):
        tune(make, {"rows": [8, 64]}, kwargs={"x": SHORT})
    assert tune(make, {"rows": [8, 64]}, kwargs={"x": SHORT}, check=False).best["values"] == {"rows": 8}


@pytest.mark.parametrize(
    ("space", "args", "options", "message"),
    [
        ({"rows": [8]}, [SHORT], dict(cases={"a": [SHORT]}), "both arguments and cases"),
        ({"rows": [8]}, [], dict(cases=[[SHORT]]), "cases is a dict from names"),
        ({"rows": [8]}, [], dict(cases={}), "cases is a dict from names"),
        ({"case": [8]}, [], dict(cases={"a": [SHORT]}), "give that argument another name"),
        ({"rows": [8]}, [SHORT], dict(jobs=0), "jobs is 0"),
    ],
)
def test_bad_arguments(space, args, options, message):
    with pytest.raises(tpusim.InputError, match=message):
        tune(kernels.in_blocks, space, *args, **options)


@pytest.fixture
def helped(tmp_path, monkeypatch):
    """Wraps a `make_fn`, so that this process waits at its first point until another has begun one."""
    monkeypatch.setattr(_parallel, "_START_S", 0)
    ours, begun = os.getpid(), tmp_path / "begun"

    def wrap(make_fn):
        def waiting(rows):
            if os.getpid() != ours:
                begun.touch()
            deadline = time.monotonic() + 120
            while not begun.exists():
                assert time.monotonic() < deadline
                time.sleep(0.01)
            return make_fn(rows)

        return waiting

    return wrap


def test_another_process_traces_under_the_same_settings(helped, caplog):
    def make(rows):
        def kernel(x_ref, o_ref):
            o_ref[...] = x_ref[:rows] @ x_ref[...].T

        return pl.pallas_call(kernel, spec(rows, 64))

    space = {"rows": [8, 16, 64]}
    with jax.default_matmul_precision("highest"):
        together, alone = (tune(fn, space, SHORT, jobs=jobs) for fn, jobs in ((helped(make), 2), (make, 1)))
    assert cycles(together) == cycles(alone) != cycles(tune(make, space, SHORT, jobs=1))
    assert not caplog.records


def test_a_module_that_was_changed_here_is_not_traced_elsewhere(helped, monkeypatch, caplog):
    def make(rows):
        return kernels.in_blocks(rows)

    def slower(x_ref, o_ref):
        o_ref[...] = jax.numpy.sin(x_ref[...])

    monkeypatch.setattr(kernels, "double_kernel", slower)
    space = {"rows": [8, 16, 64]}
    assert cycles(tune(helped(make), space, SHORT, jobs=2)) == cycles(tune(make, space, SHORT, jobs=1))
    assert "it gives another result there" in caplog.text


def test_a_function_that_cannot_travel_is_traced_here(caplog):
    lock = threading.Lock()

    def make(rows):
        with lock:
            return kernels.in_blocks(rows)

    assert [point["status"] for point in tune(make, {"rows": [8, 16]}, SHORT, jobs=2).points] == ["ok", "ok"]
    assert "cannot pickle" in caplog.text
