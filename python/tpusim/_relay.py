"""Lets a function of this process be a sweep's runner, which must be a program.

A Dask client cannot be made again from its address alone: it may hold credentials. So the program, which is this file,
only passes lines to and from a socket in a private folder.
"""

import contextlib
import os
import shlex
import socket
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TextIO


@contextlib.contextmanager
def runner(serve: Callable[[Iterable[str], TextIO, threading.Event], None], folder: Path) -> Iterator[Path]:
    """Yields the program. An exception in `serve` ends the sweep, and is raised here in place of the sweep's own.

    `serve` gets the requests, a stream for the replies, and an event that is set once no reply is wanted any more.
    """
    address, program = str(folder / "relay"), folder / "runner"
    program.write_text(f"#!/bin/sh\nexec {shlex.join([sys.executable, '-I', __file__, address])}\n")
    program.chmod(0o700)
    abandoned = threading.Event()

    def answer(connection: socket.socket) -> None:
        with connection, contextlib.suppress(ConnectionError):
            try:
                with connection.makefile("w", encoding="utf-8") as replies:
                    serve(connection.makefile(encoding="utf-8"), replies, abandoned)
            finally:
                connection.shutdown(socket.SHUT_WR)

    def listen() -> None:
        """A sweep starts the program once for each stage that it tunes, and not at all if it has every result."""
        with listener:
            while not abandoned.is_set():
                with contextlib.suppress(TimeoutError):
                    answer(listener.accept()[0])

    listener = socket.create_server(address, family=socket.AF_UNIX)
    listener.settimeout(0.1)
    with ThreadPoolExecutor(1) as thread:
        listening = thread.submit(listen)
        try:
            yield program
        finally:
            abandoned.set()
            listening.result()


def _pass_lines(address: str) -> None:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)

    def forward() -> None:
        while chunk := os.read(sys.stdin.fileno(), 1 << 16):
            connection.sendall(chunk)
        connection.shutdown(socket.SHUT_WR)

    threading.Thread(target=forward, daemon=True).start()
    while chunk := connection.recv(1 << 16):
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _pass_lines(sys.argv[1])
