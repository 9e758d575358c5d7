"""Times the points of a sweep on Dask workers.

`tpusim sweep --scheduler ADDRESS` runs this module as its runner: it reads points from standard input and writes their
results to standard output, as JSON lines. The sweep itself keeps the results, the progress bar and the ranking.
"""

import json
import queue
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

from tpusim import _executable, _shipping, errors
from tpusim._executable import Document

try:
    import distributed
except ImportError as missing:
    raise ImportError("sweeps on a cluster need Dask; install the extra: pip install 'tpusim[cluster]'") from missing


def _itself(file: _shipping.File) -> _shipping.File:
    return file


class Dispatcher:
    """Submits jobs to a Dask client, with the files that they name."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._files: dict[Path, Any] = {}
        self._version = _executable.execute(["--version"]).split()[-1]

    def submit(self, job: Document) -> Any:
        paths = _shipping.named_files(job)
        for path in paths:
            if path not in self._files:
                # Unlike scattered data, a task is kept by the scheduler, and so survives the loss of a worker.
                self._files[path] = self._client.submit(_itself, _shipping.File.read(path), pure=False)
        files = {str(path): self._files[path] for path in paths}
        return self._client.submit(_shipping.time_elsewhere, job, files, pure=False)

    def result(self, future: Any) -> Document:
        """A report or an error. What is wrong with the cluster, and not with this job, is raised."""
        try:
            document: Document = future.result()
        except distributed.KilledWorker:
            return errors.to_document(errors.Error("several workers died while they ran this point"))
        except Exception as error:
            raise errors.Error(f"the cluster could not run a point: {error!r}. Is tpusim on every worker?") from error
        if document.get("version", self._version) != self._version:
            raise errors.Error(f"a worker has tpusim {document['version']}; install {self._version} there, as here")
        return document


def serve(client: Any, requests: Iterable[str], replies: TextIO, abandoned: threading.Event) -> None:
    """Answers each request as soon as it is done, until they end or are abandoned."""
    dispatcher = Dispatcher(client)
    finished: queue.SimpleQueue[tuple[int, Any] | Exception | None] = queue.SimpleQueue()
    waiting: dict[int, Any] = {}

    def submit_all() -> None:
        try:
            for request in map(json.loads, requests):
                future = waiting[request["id"]] = dispatcher.submit(request["job"])
                future.add_done_callback(lambda done, number=request["id"]: finished.put((number, done)))
            finished.put(None)
        except Exception as error:
            finished.put(error)

    threading.Thread(target=submit_all, daemon=True).start()
    more_to_come = True
    try:
        while (more_to_come or waiting) and not abandoned.is_set():
            try:
                event = finished.get(timeout=0.2)
            except queue.Empty:
                continue
            if isinstance(event, Exception):
                raise errors.Error(f"a point could not be sent to the cluster: {event!r}") from event
            if event is None:
                more_to_come = False
            else:
                print(json.dumps({"id": event[0], "result": dispatcher.result(event[1])}), file=replies, flush=True)
                del waiting[event[0]]
    finally:
        for future in list(waiting.values()):
            future.release()


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        sys.exit("usage: tpusim sweep JOB --scheduler ADDRESS")
    try:
        client = distributed.Client(arguments[0])
    except (OSError, ValueError) as error:
        sys.exit(f"cannot reach a Dask scheduler at {arguments[0]}: {error}. Start one with `dask scheduler`")
    with client:
        if not client.nthreads():
            print(f"waiting for workers; start one with `dask worker {arguments[0]}`", file=sys.stderr)
        try:
            serve(client, sys.stdin, sys.stdout, threading.Event())
        except errors.Error as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
