"""Work of the sizes that people tune, beside the simulated chip's own time and a build of release 1.0.

TPUSIM_RELEASED may name that build's executable. Otherwise it is built from git, once, which takes some minutes.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import Command, Cost, measure
from rows import PREFILL, ROOT, Row, blocks, duration, spent, tpusim

RELEASE = "848b6c3"
BUILD_RELEASE = """
mkdir -p "$2/source" && git archive "$1" | tar -x -C "$2/source"
cmake -S "$2/source" -B "$2/build" -G Ninja && cmake --build "$2/build" --target tpusim --parallel "$(nproc)"
"""


def released() -> Path:
    if named := os.environ.get("TPUSIM_RELEASED"):
        if not os.access(named, os.X_OK):
            sys.exit(f"TPUSIM_RELEASED names {named}, which is no executable; unset it to build {RELEASE} from git")
        return Path(named).resolve()
    folder = ROOT / ".cache/bench" / RELEASE
    if not (folder / "build/tpusim").exists():
        print(f"Building {RELEASE} in {folder}", file=sys.stderr)
        script = ["bash", "-e", "-o", "pipefail", "-c", BUILD_RELEASE, "bash", RELEASE, str(folder)]
        subprocess.run(script, cwd=ROOT, check=True, stdout=sys.stderr)
    return folder / "build/tpusim"


def chip_seconds(output: str) -> float:
    """Of a run, or of running each legal point of a sweep once."""
    document = json.loads(output)
    points = document.get("points", [{"status": "ok", "report": document}])
    return float(sum(point["report"]["time_us"] for point in points if point["status"] == "ok")) / 1e6


def compared(work: str, command: Command, least_gain: int, cores: int = 1) -> tuple[Row, Cost]:
    ours, before = measure(command, [released(), *command[1:]], cores=cores)
    gain, chip = before.cpu / ours.cpu, chip_seconds(ours.output)
    measured = f"{spent(ours)}: {gain:.1f} times faster, and {ours.cpu / chip:.2g} times the chip's time"
    against = f"release 1.0: {duration(before.cpu)}; the simulated v5e: {duration(chip)}"
    return Row(work, measured, against, f"{least_gain} times", gain >= least_gain), ours


def prefill_of(command: str, tokens: int, **sections: dict[str, int]) -> Command:
    return tpusim(command, PREFILL, "--timing-only", shape={"q_len": tokens, "kv_len": tokens}, **sections)


def long_runs() -> Iterator[Row]:
    work = "Llama-3-8B prefill layer at 8k tokens, timing, blocks 512"
    row, short = compared(work, prefill_of("run", 8 << 10, tiling=blocks(512)), 2)
    yield row
    row, long = compared("The same at 128k tokens", prefill_of("run", 128 << 10, tiling=blocks(512)), 5)
    yield row
    larger = long.megabytes / short.megabytes
    yield Row("… memory", f"{larger:.2f} times that at 8k", "256 times the grid steps", "1.2 times", larger <= 1.2)

    lengths = '--set=inputs.lengths={"min": 2048, "max": 4096}'
    decode = tpusim("run", ROOT / "configs/jobs/paged_attention.json", "--timing-only", lengths)
    yield compared("Paged decode, 64 sequences of 2,048 to 4,096 tokens, pages of 16, timing", decode, 5)[0]
    yield compared("The prefill layer's automatic sweep at 32k tokens", prefill_of("sweep", 32 << 10), 8, cores=2)[0]
