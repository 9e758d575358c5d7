"""Measures tpusim beside its peers, and prints the table of docs/performance.md. Exits 1 if a target is missed.

Usage: bench/run speed [GROUP...]
The groups are: matmul values threads prefill decode scatter slices sweep long_runs model
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from long_runs import long_runs
from measure import Command, Cost, measure
from rows import BUILD, PREFILL, ROOT, Row, blocks, duration, spent, tpusim

PEERS = ROOT / "bench/peers"
REQUIREMENTS = {
    "scalesim": ["scalesim==3.0.0", "numpy<2"],
    "jax": ["jax", "absl-py", "--constraint", str(ROOT / "python/requirements.txt")],
}


def python_with(peer: str) -> Path:
    """The interpreter of an environment that has the peer. The two need different versions of NumPy."""
    folder = ROOT / ".cache/bench" / peer
    stamp, wanted = folder / "installed", " ".join(REQUIREMENTS[peer])
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {peer} in {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        install = [str(folder / "bin/pip"), "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*install, *REQUIREMENTS[peer]], check=True, stdout=sys.stderr)
        stamp.write_text(wanted)
    return folder / "bin/python"


def bounded(work: str, cost: Cost, seconds: float, megabytes: float) -> Row:
    holds = cost.cpu < seconds and cost.megabytes < megabytes
    return Row(work, spent(cost), "", f"{duration(seconds)}, {megabytes:.0f} MB", holds)


def checker(checked: Cost, unchecked: Cost) -> Row:
    extra = checked.cpu / unchecked.cpu - 1
    return Row(
        "… the kernel checker's cost", f"{extra:+.0%}", f"`--no-check`: {duration(unchecked.cpu)}", "+20%", extra < 0.2
    )


def matmul() -> Iterator[Row]:
    ours, peer = measure(
        tpusim("run", "matmul", "--timing-only", shape=dict.fromkeys("mkn", 1024), chip={"mxu.count": 1}),
        [python_with("scalesim"), PEERS / "scale_sim.py", "1024"],
    )
    ratio = peer.cpu / ours.cpu
    yield Row(
        "1024-cube matmul on one 128x128 array, timing",
        f"{spent(ours)}: {ratio:,.0f} times faster",
        f"SCALE-Sim 3: {spent(peer)}",
        "2,000 times, 30 MB",
        ratio >= 2000 and ours.megabytes < 30,
    )


def values() -> Iterator[Row]:
    heads, length = 8, 2048
    for block, least_ratio in ((128, 20), (512, 4)):
        shape, sizes = {"q_heads": heads, "q_len": length}, [str(heads), str(length), str(block)]
        command = tpusim("run", "flash_attention", "--no-verify", shape=shape, tiling=blocks(block))
        ours, unchecked, eigen = measure(command, [*command, "--no-check"], [BUILD / "bench/eigen_attention", *sizes])
        warm = float(measure([python_with("jax"), PEERS / "pallas_interpret.py", *sizes])[0].output)
        yield Row(
            f"Flash attention, {heads} heads of {length}, values, blocks {block}",
            f"{duration(ours.cpu)}: {warm / ours.cpu:.1f} times faster",
            f"Pallas interpret mode, warm: {duration(warm)}",
            f"{least_ratio} times",
            warm / ours.cpu >= least_ratio,
        )
        if block == 512:
            ratio = ours.cpu / eigen.cpu
            against = f"plain blocked Eigen, f32: {duration(eigen.cpu)}"
            yield Row("… against the bare arithmetic", f"{ratio:.2f} times the time", against, "2 times", ratio <= 2)
            tensors = sum(tensor["bytes"] for tensor in json.loads(ours.output)["hbm"]["tensors"].values()) / 1e6
            most, used = 2 * tensors + 50, ours.megabytes
            yield Row("… memory", f"{used:.0f} MB", f"its tensors: {tensors:.0f} MB", f"{most:.0f} MB", used < most)
        yield checker(ours, unchecked)


def threads() -> Iterator[Row]:
    command = tpusim("run", "flash_attention", shape={"q_heads": 8, "q_len": 4096})
    alone, unverified = measure(command, [*command, "--no-verify"])
    (shared,) = measure(command, cores=2)
    gain, ratio = alone.wall / shared.wall, shared.wall / unverified.wall
    yield Row(
        "Flash attention, 8 heads of 4096, values, verified, two cores",
        f"{duration(shared.wall)} by the clock: {gain:.2f} times faster",
        f"one core: {duration(alone.wall)}",
        "1.6 times",
        gain >= 1.6,
    )
    against = f"one core, `--no-verify`: {duration(unverified.wall)}"
    yield Row("… against no verification", f"{ratio:.2f} times the time", against, "2 times", ratio <= 2)


def prefill() -> Iterator[Row]:
    (coarse,) = measure(tpusim("run", PREFILL, "--timing-only", tiling=blocks(512)))
    yield bounded("Llama-3-8B prefill layer, timing, blocks 512", coarse, 0.15, 50)
    simulated = json.loads(coarse.output)["time_us"] / 1e6
    ratio = coarse.cpu / simulated
    against = f"the simulated v5e: {duration(simulated)}"
    yield Row("… against real time", f"{ratio:.1f} times the time", against, "10 times", ratio <= 10)

    fine = tpusim("run", PREFILL, "--timing-only", tiling=blocks(128))
    small, unchecked = measure(fine, [*fine, "--no-check"])
    yield bounded("The same layer, blocks 128", small, 1.5, 50)
    yield checker(small, unchecked)
    # More heads keep the program the same. A batch would add a grid axis, and so work to every step.
    small, tenfold = measure(fine, [*fine, "--set=shape.q_heads=320", "--set=shape.kv_heads=80"])
    slower, larger = tenfold.cpu / small.cpu, tenfold.megabytes / small.megabytes
    yield Row(
        "… ten times the grid steps",
        f"{slower:.1f} times the time, {larger:.2f} times the memory",
        "",
        "11 times, 1.1 times",
        slower <= 11 and larger <= 1.1,
    )


def decode() -> Iterator[Row]:
    command = tpusim("run", ROOT / "configs/jobs/paged_attention.json", "--timing-only", inputs={"lengths": 4096})
    ours, unchecked = measure(command, [*command, "--no-check"])
    transfers = json.loads(ours.output)["hbm"]["transfers"]
    yield bounded(f"Paged decode, 64 sequences of 4096, timing: {transfers:,} DMAs", ours, 0.5, 100)
    yield checker(ours, unchecked)


def scatter() -> Iterator[Row]:
    few, many = measure(
        *(tpusim("run", ROOT / "bench/scatter.tile", "--timing-only", shape={"n": n}) for n in (15_000, 150_000))
    )
    ratio = many.cpu / few.cpu
    measured = f"{duration(many.cpu)}: {ratio:.1f} times the time"
    yield Row(
        "150,000 scattered DMAs in flight, checked", measured, f"15,000: {duration(few.cpu)}", "15 times", ratio <= 15
    )


def slices() -> Iterator[Row]:
    gather = tpusim(
        "run", "ring_all_gather", "--timing-only", "--set=slice=v5e-64", shape={"rows": 32768, "cols": 1024}
    )
    yield bounded("Ring all-gather of 64 MiB on 64 chips, timing", measure(gather)[0], 5, 200)

    def layer_on_each(chips: int) -> Command:
        splits = [f"--set=split.{tensor}=chips" for tensor in ("q", "k", "v", "out")]
        return tpusim("run", PREFILL, "--timing-only", f"--set=mesh={chips}", *splits, shape={"batch": chips})

    few, many = measure(layer_on_each(8), layer_on_each(64))
    slower, larger = many.cpu / few.cpu, many.megabytes / few.megabytes
    measured = f"{spent(many)}: {slower:.1f} times the time, {larger:.1f} times the memory"
    against = f"8 chips: {spent(few)}"
    yield Row("A prefill layer on each of 64 chips, timing", measured, against, "8 times", max(slower, larger) <= 8)


def sweep() -> Iterator[Row]:
    (ours,) = measure(tpusim("sweep", PREFILL, "--timing-only"), cores=2)
    legal = sum(point["status"] == "ok" for point in json.loads(ours.output)["points"])
    yield Row(
        "The prefill layer's automatic sweep, timing, two cores",
        f"{duration(ours.wall)} by the clock, {duration(ours.cpu)} of CPU, {legal} legal points",
        "",
        "10 s, 60 points",
        ours.wall < 10 and legal >= 60,
    )

    seeds = '--set=sweep.seed={"from": 1, "to": 5000}'
    sizes = [f"--set=sweep.tiling.{key}=[128, 256]" for key in ("block_q", "block_kv")]
    command = tpusim("sweep", "flash_attention", "--timing-only", seeds, *sizes, shape={"q_heads": 1, "q_len": 256})
    (largest,) = measure(["bash", "-o", "pipefail", "-c", '"$@" | wc -c', "bash", *command], cores=2)
    against = f"its output: {int(largest.output) / 1e6:.0f} MB"
    yield Row(
        "`sweep --json` at the limit of 20,000 points", spent(largest), against, "300 MB", largest.megabytes < 300
    )


def model() -> Iterator[Row]:
    command = tpusim("model", "llama2_70b")
    larger = [*command, "--set=model.num_hidden_layers=160", "--set=slice=v4-8192", "--set=batch=8192"]
    ours, scaled, searched = measure(command, larger, [*command, "--set=sharding=auto"])
    yield bounded("A training step of Llama 2 70B on v4-256", ours, 10, 200)
    ratio = scaled.cpu / ours.cpu
    yield Row("… twice the layers on 32 times the chips", f"{ratio:.2f} times the time", "", "1.2 times", ratio <= 1.2)
    yield bounded("… every sharding and mesh", searched, 60, 200)
    command = tpusim("model", "deepseek_v3")
    ours, searched = measure(command, [*command, "--set=sharding=auto"])
    yield bounded("A training step of DeepSeek V3 on v7x-512", ours, 10, 200)
    yield bounded("… every sharding and mesh", searched, 60, 200)


GROUPS: dict[str, Callable[[], Iterator[Row]]] = {
    group.__name__: group
    for group in (matmul, values, threads, prefill, decode, scatter, slices, sweep, long_runs, model)
}


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), os.uname().machine)
    return f"{name}, {len(os.sched_getaffinity(0))} cores; load average {os.getloadavg()[0]:.1f} at the start."


def main(names: list[str]) -> None:
    if not set(names) <= set(GROUPS):
        sys.exit(__doc__)
    os.environ["JAX_PLATFORMS"] = "cpu"
    print(machine(), "", "| Work | Measured | Against | Target | Holds |", "|---|---|---|---|---|", sep="\n")
    all_hold = True
    for name in names or GROUPS:
        for row in GROUPS[name]():
            print(row, flush=True)
            all_hold &= row.holds
    sys.exit(0 if all_hold else 1)


if __name__ == "__main__":
    main(sys.argv[1:])
