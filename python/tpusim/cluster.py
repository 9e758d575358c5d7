"""Times the points of a sweep on Dask workers.

`tpusim sweep --scheduler ADDRESS` runs this module as its runner: it reads points from standard input and writes their
results to standard output, as JSON lines. The sweep itself keeps the results, the progress bar and the ranking.
"""

import contextlib
import json
import logging
import queue
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from tpusim import _executable, _queries, _shipping, errors
from tpusim._executable import Document

try:
    import distributed
except ImportError as missing:
    _NEEDS_DASK = "sweeps on a cluster need Dask; install the extra: pip install 'tpusim[cluster]'"
    raise (SystemExit if __name__ == "__main__" else ImportError)(_NEEDS_DASK) from missing


def _itself(value: Any) -> Any:
    return value


class Dispatcher:
    """Submits jobs to a Dask client, with the files that they read."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._files: dict[tuple[str, bool], Any] = {}
        self._version = _executable.execute(["--version"]).split()[-1]

    def submit(
        self,
        job: Document,
        flags: Sequence[str] = (),
        *,
        files: Sequence[Document] | None = None,
        time_limit_s: float | None = None,
    ) -> Any:
        """`files` are those that `tpusim resolve` lists, which is asked if they are not given."""
        self._check_scheduler()
        if files is None:
            try:
                files = [] if "model" in job else _queries.files(job)
            except errors.Error as error:
                return self._client.submit(_itself, errors.to_document(error), pure=False)
        sent = {file["path"]: self._send(file["path"], file["header_only"]) for file in files}
        return self._client.submit(_shipping.time_elsewhere, job, sent, time_limit_s, list(flags), pure=False)

    def result(self, future: Any) -> Document:
        """A report or an error. What is wrong with the cluster, and not with this job, is raised."""
        try:
            document: Document = future.result()
        except distributed.KilledWorker:
            return errors.to_document(errors.Error("several workers died while they ran this point"))
        except Exception as error:
            self._check_scheduler()
            raise errors.Error(f"the cluster could not run a point: {error!r}. Is tpusim on every worker?") from error
        if document.get("version", self._version) != self._version:
            raise errors.Error(f"a worker has tpusim {document['version']}; install {self._version} there, as here")
        return document

    def answer(self, requests: Iterable[Document], abandoned: threading.Event | None = None) -> Iterator[Document]:
        """The reply to each of a sweep's requests as soon as it is done, until they end or are abandoned."""
        finished: queue.SimpleQueue[int | Exception | None] = queue.SimpleQueue()  # None once all are submitted
        waiting: dict[int, Any] = {}
        over = threading.Event()

        def submit_all() -> None:
            try:
                for request in requests:
                    if over.is_set():
                        return
                    future = waiting[request["id"]] = self.submit(
                        request["job"], files=request.get("files"), time_limit_s=request.get("time_limit_s")
                    )
                    future.add_done_callback(lambda _, number=request["id"]: finished.put(number))
                finished.put(None)
            except Exception as error:
                finished.put(error)

        threading.Thread(target=submit_all, daemon=True).start()
        more_to_come = True
        try:
            while (more_to_come or waiting) and not (abandoned and abandoned.is_set()):
                self._check_scheduler()
                with contextlib.suppress(queue.Empty):
                    event = finished.get(timeout=0.2)
                    if isinstance(event, Exception):
                        self._check_scheduler()
                        raise errors.Error(f"a point could not be sent to the cluster: {event!r}") from event
                    if event is None:
                        more_to_come = False
                    else:
                        yield {"id": event, "result": self.result(waiting.pop(event))}
        finally:
            over.set()
            for future in list(waiting.values()):
                future.release()

    def _send(self, path: str, header_only: bool) -> Any:
        if (path, header_only) not in self._files:
            # Unlike scattered data, a task is kept by the scheduler, and so survives the loss of a worker.
            file = _shipping.File.read(Path(path), header_only)
            self._files[path, header_only] = self._client.submit(_itself, file, pure=False)
        return self._files[path, header_only]

    def _check_scheduler(self) -> None:
        if self._client.status != "running":
            raise errors.Error(
                "the connection to the Dask scheduler is lost; start it again, and repeat the sweep. "
                "One that has an output folder goes on where it stopped"
            )


def serve(client: Any, requests: Iterable[str], replies: TextIO, abandoned: threading.Event) -> None:
    """As `Dispatcher.answer`, in lines of JSON."""
    for reply in Dispatcher(client).answer(map(json.loads, requests), abandoned):
        print(json.dumps(reply), file=replies, flush=True)


def _connect(address: str) -> Any:
    try:
        if address.startswith("tls://") and distributed.Security().get_connection_args("client")["ssl_context"] is None:
            raise errors.Error(
                f"{address} needs certificates; name them in Dask's configuration, as distributed.comm.tls.ca-file, "
                "client.cert and client.key. Or give a tcp:// address"
            )
        client = distributed.Client(address)
    except (OSError, TypeError, ValueError) as error:
        raise errors.Error(
            f"cannot reach a Dask scheduler at {address}: {error}. Start one with `dask scheduler`"
        ) from error
    if not client.nthreads():
        print(f"waiting for workers; start one with `dask worker {address}`", file=sys.stderr)
    return client


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        sys.exit("usage: tpusim sweep JOB --scheduler ADDRESS")
    logging.disable(logging.CRITICAL)  # Dask logs a traceback for failures that it raises as well
    try:
        with _connect(arguments[0]) as client:
            serve(client, sys.stdin, sys.stdout, threading.Event())
    except errors.Error as error:
        print(json.dumps(errors.to_document(error)), flush=True)  # the sweep ends with it
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main(sys.argv[1:])
