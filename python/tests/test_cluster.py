"""Sweeps on a real Dask scheduler and workers, all on loopback."""

import contextlib
import json
import os
import socket
import subprocess
import sys

import distributed
import numpy as np
import pytest

import tpusim
import tpusim.pallas
from test_sweeps import X, doubler
from tpusim import _executable, _relay, _shipping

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
printf %s "$job" | {executable} "$@"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster").resolve()


@pytest.fixture(scope="module")
def job(folder):
    private = folder / "private"
    (private / "parts").mkdir(parents=True)
    (private / "parts/scaling.tile").write_text("def doubled(x):\n    return x * 2\n")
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
        scheduler = stack.enter_context(distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None))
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


def test_the_runner_can_start_once_for_each_stage(tmp_path):
    with _relay.runner(lambda requests, replies, _: replies.writelines(map(str.upper, requests)), tmp_path) as program:
        assert [subprocess.check_output(program, input=line) for line in (b"dq\n", b"dkv\n")] == [b"DQ\n", b"DKV\n"]


def test_tune(cluster, folder):
    def cycles(client):
        sweep = tpusim.pallas.tune(doubler, {"rows": [64, 256]}, X, client=client)
        return [point["report"]["cycles"] for point in sweep.points]

    before = points_run(folder)
    assert cycles(cluster[0]) == cycles(None)
    assert points_run(folder) >= before + 2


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


def test_only_the_header_of_floats_travels(job):
    file = _shipping.File.read(job.with_name("x.npy"))
    assert (len(file.start), file.size) == (128, 128 + 512 * 128 * 4)


def test_a_scheduler_that_does_not_answer(job):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        command = [sys.executable, "-m", "tpusim", "sweep", job, "--scheduler", address]
        impatient = {**os.environ, "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"}
        said = subprocess.run(command, env=impatient, capture_output=True, text=True, check=False)
    assert said.returncode != 0
    assert f"cannot reach a Dask scheduler at {address}" in said.stderr
    assert "Traceback" not in said.stderr
