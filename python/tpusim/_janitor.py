"""Ends the processes and removes the folders that this process would leave behind if it were killed.

A killed process runs no code, so the janitor is a process of its own: this file, run as a script. It reads from a pipe
what there is to clear up, and does so when the pipe closes.
"""

import contextlib
import functools
import json
import os
import shutil
import signal
import sys
from collections.abc import Iterator

Leftover = int | str  # a process's id, or a folder's path


@functools.cache
def _pipe() -> int:
    """Starts the janitor, in a process group of its own so that no signal to ours reaches it."""
    reading, writing = os.pipe()
    silent = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    command = [sys.executable, "-I", "-S", __file__]
    os.posix_spawn(
        command[0], command, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, reading, 0), *silent], setpgroup=0
    )
    os.close(reading)
    return writing


def _tell(leftover: Leftover, exists: bool) -> None:
    with contextlib.suppress(BrokenPipeError):  # the work can go on without a janitor
        os.write(_pipe(), f"{json.dumps([leftover, exists])}\n".encode())


def watch(leftover: Leftover) -> None:
    _tell(leftover, exists=True)


def forget(leftover: Leftover) -> None:
    _tell(leftover, exists=False)


@contextlib.contextmanager
def watching(leftover: Leftover) -> Iterator[None]:
    watch(leftover)
    try:
        yield
    finally:
        forget(leftover)


def _clear_up() -> None:
    leftovers: set[Leftover] = set()
    for leftover, exists in map(json.loads, sys.stdin):
        (leftovers.add if exists else leftovers.discard)(leftover)
    for process in (leftover for leftover in leftovers if isinstance(leftover, int)):
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)
    for folder in (leftover for leftover in leftovers if isinstance(leftover, str)):
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clear_up()
