"""Ends the processes and removes the folders that this process would leave behind if it were killed.

A killed process runs no code, so the janitor is a process of its own: this file, run as a script. It reads from a pipe
what there is to clear up, and does so when the pipe closes.
"""

import contextlib
import json
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator

Leftover = int | str  # a process's id, or a folder's path


class _Janitor:
    def __init__(self) -> None:
        self._pipe: int | None = None
        self._lock = threading.RLock()  # a finalizer may come here while the janitor is being started

    def tell(self, leftover: Leftover, exists: bool) -> None:
        with self._lock, contextlib.suppress(BrokenPipeError):  # the work can go on without a janitor
            if self._pipe is None:
                reading, self._pipe = os.pipe()
                _start(reading)
            os.write(self._pipe, f"{json.dumps([leftover, exists])}\n".encode())

    def disown(self) -> None:
        """A forked process may die before or after its parent, so it needs a janitor of its own."""
        if self._pipe is not None:
            os.close(self._pipe)
        self._pipe, self._lock = None, threading.RLock()


def _start(pipe: int) -> None:
    """In a process group of its own, so that no signal to ours reaches it."""
    silent = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    command = [sys.executable, "-I", "-S", __file__]
    os.posix_spawn(command[0], command, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, pipe, 0), *silent], setpgroup=0)
    os.close(pipe)


_JANITOR = _Janitor()
os.register_at_fork(after_in_child=_JANITOR.disown)


def watch(leftover: Leftover) -> None:
    _JANITOR.tell(leftover, exists=True)


def forget(leftover: Leftover) -> None:
    _JANITOR.tell(leftover, exists=False)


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
