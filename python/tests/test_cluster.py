"""Sweeps on a real Dask scheduler and workers, all on loopback."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile

import distributed
import numpy as np
import pytest
from jax.experimental import pallas as pl

import tpusim
import tpusim.pallas
from support import spec
from tpusim import _executable, _queries, _shipping

KERNEL = """
import parts.scaling

kernel scale(x: f32[rows, 128], count: i32[1]) -> (out: f32[rows, 128]):
    tiling block_rows = 8
    prefetch count
    grid i: cdiv(rows, block_rows)
    block x[block_rows, 128] at (i, 0)
    block out[block_rows, 128] at (i, 0)
    out[...] = x[...]
    for _ in range(count[0]):
        out[...] = doubled(out[...])
"""

# Stands before the executable on each worker. It fails if the job names the files where the sweep keeps them, and it
# notes each point. The worker that may be killed kills itself on its second.
SPY = """#!/bin/sh
job=$(cat)
case $job in *'"{private}'*) exit 9 ;; esac
echo >> {log}
if [ -e {doom} ] && [ "$(wc -l < {log})" -ge 2 ]; then kill -9 $PPID; fi
exec {executable} "$@" <<END
$job
END
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster").resolve()


@pytest.fixture(scope="module")
def job(folder):
    private = folder / "private"
    (private / "parts").mkdir(parents=True)
    (private / "parts/scaling.tile").write_text("import factor\n\ndef doubled(x):\n    return x * FACTOR\n")
    (private / "factor.tile").write_text("import parts.tiling\n\nFACTOR = 2\n")
    (private / "scale.tile").write_text(KERNEL)
    (private / "chip.json").write_text(json.dumps({"base": "v5e", "clock_ghz": 1.0}))
    np.save(private / "x.npy", np.ones((512, 128), np.float32))
    np.savez(private / "tables.npz", repeats=np.int32([3]))
    sweep = {"tiling.block_rows": [4, *range(8, 129, 8)]}
    inputs = {"x": "x.npy", "count": "tables.npz:repeats"}
    (private / "job.json").write_text(
        json.dumps(dict(kernel="scale.tile", chip="chip.json", inputs=inputs, sweep=sweep))
    )
    return private / "job.json"


@pytest.fixture(scope="module")
def cluster(folder):
    """A client, and the processes of its two workers."""
    with contextlib.ExitStack() as stack:
        scheduler = stack.enter_context(
            distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        )
        workers = []
        for name in ("steady", "doomed"):
            spy = folder / name
            files = dict(private=folder / "private", log=f"{spy}.log", doom=f"{spy}.doom")
            spy.write_text(SPY.format(**files, executable=_executable.locate()))
            spy.chmod(0o755)
            command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address, "--host", "127.0.0.1"]
            command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--local-directory", folder]
            workers.append(stack.enter_context(subprocess.Popen(command, env={**os.environ, "TPUSIM": str(spy)})))
            stack.callback(workers[-1].kill)
        client = stack.enter_context(distributed.Client(scheduler))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def points_run(folder):
    return sum(len(log.read_text()) for log in folder.glob("*.log"))


def test_a_killed_worker_loses_nothing_and_a_second_sweep_resumes(cluster, job, folder):
    client, (_, doomed) = cluster
    (folder / "doomed.doom").touch()
    remote = tpusim.sweep(job, client, out=folder / "results")
    assert doomed.wait(10) == -9
    assert remote.points == tpusim.sweep(job).points
    assert [point["status"] for point in remote.points].count("ok") == 16

    before = points_run(folder)
    assert tpusim.sweep(job, client, out=folder / "results").points == remote.points
    assert points_run(folder) == before


def test_the_command_reaches_a_scheduler(cluster, job, folder):
    before = points_run(folder)
    command = [sys.executable, "-m", "tpusim", "sweep", job, "--json", "--scheduler", cluster[0].scheduler.address]
    assert json.loads(subprocess.check_output(command))["points"] == tpusim.sweep(job).points
    assert points_run(folder) >= before + 16


def test_each_stage_is_tuned_in_a_round_of_its_own(cluster, tmp_path, monkeypatch):
    deep = tmp_path / ("x" * 120)
    deep.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    shape = dict(batch=1, q_heads=1, kv_heads=1, q_len=256, kv_len=128, head_dim=128)
    job = {"kernel": "naive_attention", "shape": shape}
    assert tpusim.sweep(job, cluster[0], timing_only=True).document == tpusim.sweep(job, timing_only=True).document


def test_lengths_stored_as_floats_arrive_whole(cluster):
    shape = dict(q_heads=1, kv_heads=1, head_dim=128, page_size=16, max_kv_len=1024)
    job = {"kernel": "paged_attention", "shape": shape, "sweep": {"tiling.pages_per_compute_block": [1, 32]}}
    inputs = {"lengths": np.float64([1024, 700])}
    here, there = (tpusim.sweep(job, client, inputs=inputs, timing_only=True).points for client in (None, cluster[0]))
    assert [point["report"]["cycles"] for point in there] == [point["report"]["cycles"] for point in here]


def test_a_refused_job_raises_as_it_does_here(cluster):
    with pytest.raises(tpusim.InputError, match="did you mean 'tiling'"):
        tpusim.sweep({"kernel": "matmul", "sweep": {"tilling.block_m": [128]}}, cluster[0])


def test_a_point_past_the_time_limit_fails_alone(cluster):
    job = {"kernel": "add", "chip": {"base": "v5e", "hbm": {"capacity_gib": 4096}}, "shape": {"cols": 8192}}
    job |= {"tiling": {"block_rows": 8, "block_cols": 128}, "sweep": {"shape.rows": [16_000_000, 8]}}
    slow, quick = tpusim.sweep(job, cluster[0], timing_only=True, time_limit=2).points
    assert (slow["status"], quick["status"]) == ("failed", "ok")
    assert "longer than the limit of 2 s" in slow["reason"]


def test_tune_traces_and_times_on_the_workers(cluster, folder, tmp_path):
    x = spec(4096, 128)

    def make(rows):
        (tmp_path / f"{rows} by {os.getpid()}").touch()
        block = pl.BlockSpec((rows, 128), lambda i: (i, 0))
        return pl.pallas_call(lambda x, o: o.set(x[...] * 2), x, grid=4096 // rows, in_specs=[block], out_specs=block)

    def cycles(client):
        sweep = tpusim.pallas.tune(make, {"rows": [64, 256, 512]}, x, client=client)
        return [point["report"]["cycles"] for point in sweep.points]

    before = points_run(folder)
    remote = cycles(cluster[0])
    assert len(list(tmp_path.glob(f"* by {os.getpid()}"))) == 1
    assert points_run(folder) >= before + 3
    assert remote == cycles(None)


def test_a_worker_without_the_executable_stops_the_sweep(cluster, job, folder):
    spies = [folder / "steady", folder / "doomed"]
    for spy in spies:
        spy.chmod(0o644)
    try:
        with pytest.raises(tpusim.Error, match=r"no tpusim executable.*Is tpusim on every worker"):
            tpusim.sweep(job, cluster[0])
    finally:
        for spy in spies:
            spy.chmod(0o755)


def test_only_what_timing_needs_travels(job):
    files = {os.path.relpath(file["path"], job.parent): file["header_only"] for file in _queries.files(resolved(job))}
    assert files == dict.fromkeys(["scale.tile", "parts/scaling.tile", "factor.tile", "tables.npz"], False) | {
        "x.npy": True
    }
    file = _shipping.File.read(job.with_name("x.npy"), header_only=True)
    assert (len(file.start), file.size) == (128, 128 + 512 * 128 * 4)


def resolved(job):
    return _executable.query(["resolve", job])["job"]


def sweep_at(address, job):
    command = [sys.executable, "-m", "tpusim", "sweep", job, "--scheduler", address]
    impatient = {**os.environ, "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"}
    return subprocess.run(command, env=impatient, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("scheme", "message"), [("tcp", "cannot reach a Dask scheduler at {}"), ("tls", "{} needs certificates")]
)
def test_a_scheduler_that_cannot_be_reached(job, scheme, message):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"{scheme}://127.0.0.1:{closed.getsockname()[1]}"
        said = sweep_at(address, job)
    assert said.returncode == 2
    assert said.stderr.startswith(f"error: {message.format(address)}")
    assert "Traceback" not in said.stderr


def test_a_scheduler_that_dies_is_named_as_the_cause(job):
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as scheduler:
        command = [sys.executable, "-m", "tpusim", "sweep", job, "--scheduler", scheduler.scheduler_address]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sweep:
            assert sweep.stderr.readline().startswith("waiting for workers")
            scheduler.close()
            said = sweep.stderr.read()
    assert sweep.returncode == 2
    assert said.startswith("error: the connection to the Dask scheduler is lost")
    assert "Traceback" not in said
