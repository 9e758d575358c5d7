"""Element types and tensor files, as NumPy, JAX and others hand them over."""

import json

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest

import tpusim


def doubled(file, dtype="f32"):
    return tpusim.run({"kernel": "add", "params": {"dtype": dtype}}, inputs={"a": file, "b": file}).outputs["out"]


@pytest.mark.parametrize(
    ("dtype", "name"),
    [(np.float32, "f32"), (np.dtype("float32"), "f32"), (jnp.bfloat16, "bf16"), (ml_dtypes.bfloat16, "bf16")],
)
def test_an_element_type_may_be_an_object(dtype, name):
    job = {"kernel": "add", "shape": {"rows": 8, "cols": 128}, "params": {"dtype": dtype}}
    assert tpusim.run(job).report["hbm"]["tensors"]["a"]["type"] == f"{name}[8, 128]"


def test_raw_bytes_of_an_unknown_type_get_a_warning(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((8, 128), ml_dtypes.float8_e4m3fn))
    with pytest.warns(UserWarning, match="one-byte elements without naming their type") as caught:
        assert (doubled(tmp_path / "x.npy") == 2).all()
    assert ["inputs.a" in str(warning.message) for warning in caught] == [True, False]


@pytest.mark.parametrize("space", [b"", b" ", b"\n\t"])
def test_a_safetensors_header_may_start_with_space(space, tmp_path):
    header = space + json.dumps({"x": {"dtype": "F32", "shape": [8, 128], "data_offsets": [0, 4096]}}).encode()
    file = tmp_path / "x.safetensors"
    file.write_bytes(len(header).to_bytes(8, "little") + header + np.ones(1024, "<f4").tobytes())
    assert (doubled(file) == 2).all()
