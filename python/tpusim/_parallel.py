"""Maps a Python function over items with the help of other processes, which are ours or a Dask cluster's.

The function travels by cloudpickle. Help is never needed: an item that no helper answers is done by this process.
Run as a script, this module is such a helper.
"""

import collections
import contextlib
import functools
import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import IO, Any, Generic, TypeVar

import cloudpickle

from tpusim import _janitor

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_START_S = 3.0  # about what a helper costs before its first answer, most of it in importing JAX
_IN_HELPER = "TPUSIM_IN_HELPER"
_LOG = logging.getLogger("tpusim")


@functools.lru_cache(maxsize=1)
def _loaded(pickled: bytes) -> Any:
    return pickle.loads(pickled)


def _answer(pickled: bytes, index: int) -> bytes:
    """Bytes both ways, so that what carries them need not import the function's modules."""
    function, items = _loaded(pickled)
    return pickle.dumps(function(items[index]))


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


class _LocalMap(Generic[Item, Answer]):
    """This thread takes items at once. Helpers join one by one, while enough work is left to pay for their start."""

    def __init__(self, function: Callable[[Item], Answer], items: Sequence[Item], pickled: bytes) -> None:
        self._function, self._items, self._pickled = function, items, pickled
        self._waiting = collections.deque(range(len(items)))
        self._started = time.monotonic()
        self._all_taken = threading.Event()
        self._processes: dict[subprocess.Popen[bytes], bool] = {}  # whether each has begun to take items
        self._lock = threading.Lock()
        self.own: dict[int, Answer] = {}
        self.helped: dict[int, Answer] = {}
        self.problem = ""

    def run(self, helpers: int) -> None:
        threads = [threading.Thread(target=self._help, args=(n + 1,), daemon=True) for n in range(helpers)]
        try:
            for thread in threads:
                thread.start()
            while (index := self._take()) is not None:
                self.own[index] = self._function(self._items[index])
            self._dismiss(busy_too=False)
            for thread in threads:
                thread.join()
        finally:
            self._dismiss(busy_too=True)

    def _take(self, process: subprocess.Popen[bytes] | None = None) -> int | None:
        with self._lock:
            if process is not None:
                self._processes[process] = True
            return self._waiting.popleft() if self._waiting else None

    def _dismiss(self, busy_too: bool) -> None:
        with self._lock:
            self._waiting.clear()
            self._all_taken.set()
            for process, is_busy in self._processes.items():
                if busy_too or not is_busy:
                    process.kill()

    def _pays_for(self, helpers: int) -> bool:
        each_s = (time.monotonic() - self._started) / (len(self.own) + 1)
        return len(self._waiting) >= helpers and each_s * len(self._waiting) > helpers * _START_S

    def _start(self, helpers: int) -> subprocess.Popen[bytes] | None:
        while not self._all_taken.wait(0.1) and not self._pays_for(helpers):
            pass
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        environment = {**os.environ, "PYTHONPATH": path, "JAX_PLATFORMS": "cpu", _IN_HELPER: "1"}
        with self._lock:
            if self._all_taken.is_set() or self.problem:
                return None
            command = [sys.executable, "-P", "-m", __name__]
            pipe = subprocess.PIPE
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, process_group=0)
            self._processes[process] = False
            return process

    def _help(self, helpers: int) -> None:
        if (process := self._start(helpers)) is None:
            return

        def ask(request: bytes | int) -> Any:
            assert process.stdin
            assert process.stdout
            _send(request, process.stdin)
            return pickle.load(process.stdout)

        with _janitor.watching(process.pid), contextlib.suppress(EOFError, OSError, pickle.PickleError), process:
            if problem := ask(self._pickled):
                self.problem = problem
            while not problem and (index := self._take(process)) is not None:
                self.helped[index] = pickle.loads(ask(index))
            process.kill()  # JAX is slow to shut down


def _on_cluster(client: Any, pickled: bytes, count: int) -> tuple[dict[int, Any], str]:
    """The answers by position, and what was wrong if some are missing."""
    # Unlike scattered data, a task is kept by the scheduler, and so survives the loss of a worker.
    shared = client.submit(bytes, pickled, pure=False)
    futures = client.map(_answer, [shared] * count, range(count), pure=False)
    answers, problem = {}, ""
    for index, future in enumerate(futures):
        try:
            answers[index] = pickle.loads(future.result())
        except Exception as error:
            problem = repr(error)
    return answers, problem


def map_with_help(
    function: Callable[[Item], Answer],
    items: Sequence[Item],
    *,
    jobs: int,
    client: Any,
    essence: Callable[[Answer], object],
) -> list[Answer]:
    """`function` must not raise. It runs on the Dask `client`, or else in up to `jobs` processes.

    A helper lacks what this process has changed in its modules since it imported them. So one answer of the helpers is
    worked out here too, and if its `essence` differs, none is used. An answer whose essence is false proves little.
    """
    if os.environ.get(_IN_HELPER):
        raise RuntimeError("importing the function's module starts the same work again")
    own: dict[int, Answer] = {}
    helped: dict[int, Answer] = {}
    problem = ""
    if len(items) > 1 and (client is not None or jobs > 1):
        try:
            pickled = cloudpickle.dumps((function, items))
        except Exception as error:
            problem = repr(error)
        else:
            if client is not None:
                helped, problem = _on_cluster(client, pickled, len(items))
            else:
                local = _LocalMap(function, items, pickled)
                local.run(min(jobs, len(items)) - 1)
                own, helped, problem = local.own, local.helped, local.problem
    if helped:
        sample = max(helped, key=lambda index: bool(essence(helped[index])))
        own[sample] = function(items[sample])
        if essence(own[sample]) != essence(helped[sample]):
            helped, problem = {}, "it gives another result there"
    if problem:
        _LOG.warning("tpusim traces in this process alone, as the function does not travel to others: %s", problem)
    known = helped | own
    return [known[index] if index in known else function(item) for index, item in enumerate(items)]


def _serve() -> None:
    """Reads the work, replies with what is wrong with it, and then answers positions until its input ends."""
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the function prints must not pass for a reply
    pickled = pickle.load(requests)
    try:
        _loaded(pickled)
    except Exception as error:
        _send(repr(error), replies)
        return
    _send("", replies)
    while True:
        _send(_answer(pickled, pickle.load(requests)), replies)


if __name__ == "__main__":
    with contextlib.suppress(EOFError, BrokenPipeError):
        _serve()
