"""`tpusim.run`, and the command that the package installs."""

import gc
import html
import json
import subprocess
import sys
from pathlib import Path

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest

import tpusim

A, B = np.random.default_rng(0).integers(-8, 8, (2, 128, 128)).astype(np.float32)
MATMUL = {"kernel": "matmul", "params": {"out_dtype": "f32"}}


class TorchTensor:
    """The part of torch.Tensor that the package uses, down to its refusal to hand bfloat16 to NumPy."""

    def __init__(self, values, dtype="torch.bfloat16"):
        self.values, self.dtype, self.shape = values, dtype, values.shape

    def detach(self):
        return self

    cpu = detach

    def float(self):
        return TorchTensor(self.values, "torch.float32")

    def numpy(self):
        if self.dtype == "torch.bfloat16":
            raise TypeError("Got unsupported ScalarType BFloat16")
        return self.values

    __array__ = numpy


ARRAYS = {
    "numpy": lambda x: x,
    "columns first": np.asfortranarray,
    "float64": lambda x: x.astype(np.float64),
    "numpy bf16": lambda x: x.astype(ml_dtypes.bfloat16),
    "jax bf16": lambda x: jnp.asarray(x, jnp.bfloat16),
    "torch bf16": TorchTensor,
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_arrays_go_in_and_come_out(kind):
    result = tpusim.run({**MATMUL, "inputs": {"a": ARRAYS[kind](A)}}, inputs={"b": ARRAYS[kind](B)})
    np.testing.assert_array_equal(result.outputs["out"], A @ B)
    assert result.report["verification"]["passed"]


def test_a_job_file_with_added_inputs(tmp_path):
    np.save(tmp_path / "a.npy", A)
    (tmp_path / "job.json").write_text(json.dumps({**MATMUL, "inputs": {"a": "a.npy"}}))
    np.testing.assert_array_equal(tpusim.run(tmp_path / "job.json", {"b": B}).outputs["out"], A @ B)


def test_paths_in_a_dict_start_at_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", A)
    result = tpusim.run({**MATMUL, "inputs": {"a": "a.npy", "b": Path("a.npy")}, "seed": np.int64(3)})
    np.testing.assert_array_equal(result.outputs["out"], A @ A)


def test_a_reports_job_runs_again_while_its_result_lives():
    result = tpusim.run(MATMUL, {"a": A, "b": B})
    again = tpusim.run(result.report["job"], timing_only=True)
    assert (again.report["cycles"], again.outputs) == (result.report["cycles"], {})

    file = Path(result.report["job"]["inputs"]["a"])
    del result
    gc.collect()
    assert not file.parent.exists()


def test_wrong_outputs_raise_with_the_result():
    with pytest.raises(tpusim.VerificationError, match="differs from its expected outputs") as caught:
        tpusim.run({**MATMUL, "expected": {"out": B @ A}}, {"a": A, "b": B})
    np.testing.assert_array_equal(caught.value.result.outputs["out"], A @ B)


HUGE = {"shape": dict(m=8192, k=8192, n=8192), "tiling": dict(block_m=4096, block_k=4096, block_n=4096)}


@pytest.mark.parametrize(
    ("job", "kind"), [({"kernel": "matmull"}, tpusim.InputError), ({**MATMUL, **HUGE}, tpusim.DoesNotFit)]
)
def test_errors_carry_the_commands_message(job, kind):
    command = [sys.executable, "-m", "tpusim", "run", "-", "--timing-only"]
    said = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True, check=False)
    with pytest.raises(kind) as caught:
        tpusim.run(job, timing_only=True)
    assert said.returncode == {"input": 2, "does_not_fit": 3}[kind.kind]
    assert str(caught.value) in said.stderr


@pytest.mark.parametrize(
    ("job", "inputs", "message"),
    [
        ([MATMUL], None, "a job is a dict, a file's path or a kernel's name, not a list"),
        ({**MATMUL, "seed": {1}}, None, "a job cannot hold {1}"),
        ({**MATMUL, "tolerance": float("nan")}, None, "cannot be written as JSON"),
        (MATMUL, {"a": A * 1j}, "a has the element type complex64"),
        (MATMUL, {"a": A, "b": B[:8]}, "128"),
        ("--help", None, "--help"),
    ],
)
def test_bad_input(job, inputs, message):
    with pytest.raises(tpusim.InputError, match=message.replace("{1}", r"\{1\}")):
        tpusim.run(job, inputs)


def test_a_notebook_shows_the_viewer_in_a_frame():
    result = tpusim.run(MATMUL, {"a": A, "b": B})
    page = html.unescape(result._repr_html_().partition('srcdoc="')[2].partition('"')[0])
    assert page == result.html()
    assert page.lower().startswith("<!doctype html>")


def test_a_missing_executable(monkeypatch):
    monkeypatch.setenv("TPUSIM", "/nowhere/tpusim")
    with pytest.raises(tpusim.Error, match="no tpusim executable is at /nowhere/tpusim"):
        tpusim.run("matmul")


def test_a_crash_is_an_error(tmp_path, monkeypatch):
    (tmp_path / "tpusim").write_text("#!/bin/sh\nkill -ILL $$\n")
    (tmp_path / "tpusim").chmod(0o755)
    monkeypatch.setenv("TPUSIM", str(tmp_path / "tpusim"))
    with pytest.raises(tpusim.Error, match=r"instructions that this processor lacks\. Build the package"):
        tpusim.run("matmul")
