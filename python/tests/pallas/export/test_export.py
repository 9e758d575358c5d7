import ast
import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from exported import Exported
from jax.experimental.pallas import tpu as pltpu

import tpusim
import tpusim.pallas
from tpusim import _executable

KERNELS = Path(__file__).parent / "kernels"
HEADS = dict(q_heads=4, kv_heads=2, head_dim=128)
PAGED = dict(
    kernel="paged_attention",
    shape=dict(batch=2, page_size=16, pages_per_sequence=4, **HEADS),
    tiling=dict(pages_per_compute_block=2),
    inputs=dict(lengths=[50, 7]),
)


def as_script(exported, *arguments, devices=1):
    flags = {"XLA_FLAGS": f"--xla_force_host_platform_device_count={devices}"}
    command = [sys.executable, exported.file, exported.data, "--interpret", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | flags)


@pytest.mark.filterwarnings("ignore:.*strided slice of a tile")
@pytest.mark.parametrize(
    ("name", "chip"),
    [
        ("arithmetic", "v5e"),
        ("tiles", "v6e"),
        ("control", "v5e"),
        ("memory", "v5e"),
        ("steered", "v5e"),
        ("two_cores", "v5p"),
    ],
)
def test_the_language_means_the_same_in_pallas(name, chip, tmp_path):
    exported = Exported({"kernel": KERNELS / f"{name}.tile", "chip": chip}, tmp_path)
    exported.check_in_interpreter(1e-2 if name in ("arithmetic", "tiles") else 1e-6)
    exported.check_imported_again(1e-5)


@pytest.mark.parametrize(
    "job",
    [
        PAGED | dict(chip="v5p"),
        dict(
            kernel="flash_attention_backward",
            shape=dict(batch=1, q_len=256, kv_len=256, **HEADS),
            params=dict(causal=True),
            tiling=dict(block_q=128, block_kv=128),
        ),
    ],
    ids=lambda job: job["kernel"],
)
def test_a_library_kernel_is_right_and_takes_the_same_time(job, tmp_path):
    exported = Exported(job, tmp_path)
    exported.check_in_interpreter(2e-2)
    assert exported.check_imported_again(2e-2) == pytest.approx(1, abs=0.05)


def test_the_function_takes_the_inputs_by_name_and_only_in_their_shapes(tmp_path):
    exported = Exported(PAGED, tmp_path)
    assert list(inspect.signature(exported.function).parameters) == [
        "q",
        "k_pages",
        "v_pages",
        "lengths",
        "page_indices",
    ]
    with pytest.raises(ValueError, match=r"q is bfloat16\(1, 4, 128\), but this kernel was exported for bfloat16\(2, "):
        exported.function(exported.inputs[0][:1], *exported.inputs[1:])


def test_the_script_checks_itself_and_prints_a_row_for_validate(tmp_path):
    exported = Exported(PAGED, tmp_path)
    done = as_script(exported)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["job"]["inputs"]["lengths"] == [50, 7]
    (tmp_path / "times.jsonl").write_text(done.stdout)
    (row,) = _executable.query(["validate", tmp_path / "times.jsonl"])["rows"]
    assert row["predicted_us"] == pytest.approx(exported.report["time_us"])

    spoiled = exported.expected["out"].copy()
    spoiled[1, 2] *= 1.2
    np.save(exported.data / "expected_out.npy", spoiled)
    done = as_script(exported)
    assert (done.returncode, done.stdout) == (1, "")
    assert "wrong: out" in done.stderr


@pytest.mark.parametrize(
    "job",
    [
        dict(kernel=KERNELS / "exchange.tile", mesh=dict(x=2, y=3), shape=dict(rows=16, cols=384)),
        dict(kernel="all_gather_matmul", mesh=4, shape=dict(m=64, k=128, n=512)),
    ],
    ids=["exchange", "all_gather_matmul"],
)
def test_a_kernel_on_several_chips_runs_on_as_many_devices(job, tmp_path):
    done = as_script(Exported(job, tmp_path), devices=6)
    assert done.returncode == 0, done.stderr


def test_a_kernel_on_several_chips_takes_the_same_time(tmp_path):
    exported = Exported(dict(kernel="ring_all_gather", mesh=4, shape=dict(rows=1024, cols=128)), tmp_path)
    script = "import kernel, tpusim.pallas as p; print(p.run(kernel.ring_all_gather, kernel.INPUTS['x']).time_us)"
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4"}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(exported.report["time_us"], rel=0.05)


def test_hostile_names_and_text_stay_text(tmp_path):
    attack = r"\"\"\" + exit(7) + \"\"\" \\\" ); exit(7) #\nexit(7) {0.__class__} \\"
    kernel = tmp_path / 'evil"""\nexit(7)\n#.tile'
    kernel.write_text(f'''
kernel jax(class: f32[8, 128], pl: f32[8, 128]) -> (_dot: f32[8, 128]):
    "{attack}"
    param note = "{attack}"
    grid global: 2
    block class[8, 128] at (0, 0)
    block pl[8, 128] at (0, 0)
    block _dot[8, 128] at (0, 0)
    jnp = class[...] + pl[...]  #@ x\x0cexit(7):1
    print("{attack}", global, global / 2)
    assert global < 2, "{attack}"
    _dot[...] = jnp * jnp
''')
    source = tpusim.export({"kernel": kernel})
    assert not any(isinstance(node, ast.Name) and node.id == "exit" for node in ast.walk(ast.parse(source)))
    module = {}
    exec(source, module)
    with pltpu.force_tpu_interpret_mode():
        assert (module["jax_"](np.ones((8, 128), np.float32), np.ones((8, 128), np.float32)) == 4).all()
    assert (tpusim.pallas.run(module["jax_"], *[np.ones((8, 128), np.float32)] * 2).output == 4).all()
    assert '""" + exit(7) + """' in module["jax_"].__doc__


def test_what_the_compiler_would_refuse_is_a_warning_and_in_the_module():
    with pytest.warns(tpusim.CompilerWarning, match=r"embedding.tile:\d+: the TPU's compiler may refuse this"):
        source = tpusim.export("embedding")
    assert "Warning: " in ast.get_docstring(ast.parse(source))
