"""A script that makes its mesh of real devices. It needs a process of its own, in which JAX has not yet started."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import tpusim.pallas

SCRIPT = """
import functools, jax, numpy as np, pytest, tpusim.pallas
import ring_kernels as kernels

assert [device.coords for device in jax.devices()] == [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]]
mesh = jax.make_mesh((jax.device_count(),), ("x",))
automatic = jax.NamedSharding(jax.sharding.Mesh(mesh.devices, ("x",)), jax.P("x"))
with pytest.raises(tpusim.InputError, match="put it under a shard_map"):
    kernels.doubled(jax.device_put(np.ones((32, 128), np.float32), automatic))

jax.set_mesh(mesh)
mapped = functools.partial(jax.shard_map, out_specs=jax.P("x"), check_vma=False)
rows = np.arange(32 * 128, dtype=np.float32).reshape(32, 128)
x, trips = jax.device_put((rows, np.array([1, 900, 30, 2])), jax.P("x"))

def some_count_up(trips, x):
    return jax.lax.cond(trips[0] > 1, kernels.repeated, lambda _, x: x, trips, x)

assert (np.asarray(mapped(kernels.permute)(x.astype("bfloat16"))) == np.roll(rows.astype("bfloat16"), 8, 0)).all()
assert (np.asarray(jax.jit(mapped(some_count_up))(trips, x)) == rows + np.repeat([0, 900, 30, 2], 8)[:, None]).all()
kernels_in_a_row = mapped(lambda x: jax.lax.psum(kernels.all_reduce(x, waits_for_room=False), "x"))
with pytest.raises(tpusim.KernelFault, match="race"):
    jax.jit(kernels_in_a_row)(x)

result = tpusim.pallas.run(lambda trips, x: mapped(kernels.repeated)(trips, x + 1), trips, x)
assert (np.asarray(result.output) == rows + 1 + np.repeat([1, 900, 30, 2], 8)[:, None]).all()
print(tpusim.pallas.run(mapped(kernels.repeated), trips, x).time_us)
"""


def test_a_script_gets_the_devices_of_its_slice(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([os.environ["PYTHONPATH"], str(Path(__file__).parent)])}
    command = [sys.executable, "-m", "tpusim.pallas", "--chip", "v5e-4", "--json", tmp_path / "script.py"]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    permute, count_up = json.loads(finished.stdout)["reports"]
    assert permute["slice"]["name"] == "v5e-4"
    assert count_up["time_us"] == float(finished.stderr.split()[-1])


def test_a_block_warns_if_jax_has_started_with_too_few_devices():
    assert tpusim.pallas.run(lambda: 0).output == 0
    with pytest.warns(UserWarning, match="set JAX_NUM_CPU_DEVICES=256"), tpusim.pallas.simulate("v5e-256"):
        pass
