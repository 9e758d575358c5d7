"""Measures whole processes, each held to a number of cores."""

import dataclasses
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

Command = Sequence[str | Path]

FEWEST_ROUNDS, MOST_ROUNDS = 5, 40
SECONDS_FOR_ALL_ROUNDS = 6.0
LONGEST_REPEATED_SECONDS = 2.0


@dataclasses.dataclass
class Cost:
    cpu: float  # user and system seconds, of its child processes too
    wall: float
    output: str
    megabytes: float = 0


def _once(command: Command, cores: int) -> Cost:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-cores:])
    try:
        with tempfile.TemporaryFile("w+") as output:
            start = time.perf_counter()
            words = list(map(str, command))
            process = os.posix_spawn(
                words[0], words, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, output.fileno(), 1)]
            )
            _, status, usage = os.wait4(process, 0)
            wall = time.perf_counter() - start
            if status != 0:
                raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), words)
            output.seek(0)
            return Cost(usage.ru_utime + usage.ru_stime, wall, output.read())
    finally:
        os.sched_setaffinity(0, allowed)


def _with_memory(command: Command, cores: int) -> Cost:
    # A child of this process would count this one's memory as its own.
    launcher = shutil.which("time") or sys.exit("GNU time is missing; install it, or use bench/run")
    with tempfile.NamedTemporaryFile("r") as kibibytes:
        cost = _once([launcher, "--format=%M", f"--output={kibibytes.name}", *command], cores)
        cost.megabytes = int(kibibytes.read()) * 1024 / 1e6
    return cost


def measure(*commands: Command, cores: int = 1) -> list[Cost]:
    """The least time of each. Short commands run many times, in turns, so that a busy spell falls on all alike."""
    costs = [_with_memory(command, cores) for command in commands]
    short = [pair for pair in zip(commands, costs, strict=True) if pair[1].cpu < LONGEST_REPEATED_SECONDS]
    affordable = SECONDS_FOR_ALL_ROUNDS / sum(cost.cpu for _, cost in short) if short else 0
    for _ in range(min(max(int(affordable), FEWEST_ROUNDS), MOST_ROUNDS)):
        for command, cost in short:
            again = _once(command, cores)
            cost.cpu, cost.wall = min(cost.cpu, again.cpu), min(cost.wall, again.wall)
    return costs
