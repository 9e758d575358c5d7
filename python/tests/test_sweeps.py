"""`tpusim.sweep` on this machine."""

import base64
import gzip
import re

import numpy as np
import pytest

import tpusim
from tpusim import _queries, _shipping


def by_value(sweep, key):
    return {point["values"][key]: point for point in sweep.points}


def test_a_sweep_agrees_with_single_runs():
    job = {"kernel": "matmul", "shape": {"n": 256}, "sweep": {"tiling.block_m": np.array([128, 512, 100])}}
    a = np.ones((512, 256), np.float32)
    sweep = tpusim.sweep(job, inputs={"a": a}, jobs=1)
    points = by_value(sweep, "tiling.block_m")
    times = {size: tpusim.run({**job, "tiling": {"block_m": size}}, {"a": a}).time_us for size in (128, 512)}
    assert {size: points[size]["report"]["time_us"] for size in times} == times
    assert points[100]["status"] == "invalid"
    assert sweep.best["report"]["time_us"] == min(times.values())
    assert sweep.best["report"]["verification"]["passed"]
    packed = re.findall(r">([\w+/=]+)</script>", sweep.html())[-1]
    assert b"tiling.block_m" in gzip.decompress(base64.b64decode(packed))


def test_a_wrong_winner_raises_with_the_sweep():
    a = np.ones((128, 128), np.float32)
    job = {"kernel": "matmul", "expected": {"out": a}, "sweep": {"tiling.block_m": [64, 128]}}
    with pytest.raises(tpusim.VerificationError, match="matmul differs") as caught:
        tpusim.sweep(job, inputs={"a": a, "b": a})
    assert len(caught.value.result.points) == 2


def test_a_sweep_in_which_nothing_fits():
    job = {"kernel": "matmul", "shape": dict(m=512, k=512, n=512), "sweep": {"vmem_limit_mib": [0.1, 0.2]}}
    with pytest.raises(tpusim.DoesNotFit):
        tpusim.sweep(job)


def test_a_model_file_sweeps_here_and_on_a_worker():
    sweep = tpusim.sweep({"model": "llama3_8b", "mode": "decode", "sweep": {"batch": [8, 16]}})
    report = sweep.best["report"]
    assert f"{report['step_ms']:.1f} ms" in repr(sweep)
    assert _shipping.time_elsewhere(report["job"], {}) == report


def test_a_chip_resolves_without_a_kernel(tmp_path):
    (tmp_path / "fast.json").write_text('{"base": "TPU v4", "clock_ghz": 2}')
    chip = _queries.chip(tmp_path / "fast.json")
    assert (chip.value, chip.base, chip.figures["cores"]) == ({"base": "v4", "name": "fast", "clock_ghz": 2}, "v4", 2)
    assert _queries.chip("trillium").value == "v6e"
    with pytest.raises(tpusim.InputError, match="no chip is named 'v9'"):
        _queries.chip("v9")
