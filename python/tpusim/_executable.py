"""Finds the `tpusim` executable, and talks to it in JSON. Each call is a process, so none can affect the next."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from tpusim import _janitor, errors

Document = dict[str, Any]
# What becomes of standard error: nothing, only what the kernel prints is passed on, or the terminal shows it all.
Messages = Literal["dropped", "printed", "live"]

_PACKAGE = Path(__file__).resolve().parent
# A warning goes on in indented lines, and an error to the end. The document holds both.
_PROBLEM = re.compile(r"^warning: .*\n(?:  .*\n)*|^error: (?s:.*)", re.MULTILINE)
_LONGEST_WAIT_S = 2e6  # poll() takes no longer a timeout
_REBUILD = "Build the package on this machine: pip install --no-cache-dir --force-reinstall PATH_TO_TPUSIM"


def locate() -> Path:
    """The one that TPUSIM names, else the wheel's, else that of the checkout around this file."""
    named = os.environ.get("TPUSIM")
    choices = [Path(named)] if named else [_PACKAGE / "bin/tpusim", _PACKAGE.parent.parent / "build/tpusim"]
    for choice in choices:
        if choice.is_file() and os.access(choice, os.X_OK):
            return choice.absolute()
    raise errors.Error(f"no tpusim executable is at {choices[0]}; install the package with pip, or set TPUSIM to one")


def environment() -> dict[str, str]:
    return {"TPUSIM_PYTHON": sys.executable, **os.environ}


@contextlib.contextmanager
def _started(arguments: Sequence[str | Path], messages: Messages) -> Iterator["subprocess.Popen[str]"]:
    """The process outlives neither this context nor this Python."""
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        [locate(), *arguments],
        stdin=pipe,
        stdout=pipe,
        stderr=None if messages == "live" else pipe,
        env=environment(),
        encoding="utf-8",
        errors="replace",
    )
    with _janitor.watching(process.pid), process:
        try:
            yield process
        finally:
            process.kill()


def _check_end(status: int, printed: str, said: str) -> None:
    """Raises unless the executable succeeded, or printed a document about its failure."""
    if status == -signal.SIGILL:
        raise errors.Error(f"this build of tpusim uses instructions that this processor lacks. {_REBUILD}")
    if status < 0:
        raise errors.Error(f"tpusim was ended by {signal.Signals(-status).name}. {said}".strip())
    if status == 127:
        raise errors.Error(f"{said.strip()}. Install that library from your system's packages. Or: {_REBUILD}")
    if status != 0 and not printed:
        raise errors.Error(said.strip() or f"tpusim ended with status {status}")


def _document(printed: str) -> Document:
    document: Document = json.loads(printed)
    if "error" in document:
        raise errors.from_document(document["error"])
    return document


def execute(
    arguments: Sequence[str | Path],
    given: str = "",
    *,
    messages: Messages = "dropped",
    time_limit_s: float | None = None,
) -> str:
    """Returns the standard output, even of a run that the executable ends with an error of its own."""
    with _started(arguments, messages) as process:
        try:
            printed, said = process.communicate(given, time_limit_s and min(time_limit_s, _LONGEST_WAIT_S))
        except subprocess.TimeoutExpired:
            raise errors.Error(f"it took longer than the limit of {time_limit_s:g} s; raise --time-limit") from None
    _check_end(process.returncode, printed, said or "")
    if messages == "printed":
        sys.stderr.write(_PROBLEM.sub("", said))
    return printed


def query(
    arguments: Sequence[str | Path],
    given: str = "",
    *,
    messages: Messages = "dropped",
    time_limit_s: float | None = None,
) -> Document:
    """The document that a command prints with --json. One that reports an error is raised."""
    return _document(execute([*arguments, "--json"], given, messages=messages, time_limit_s=time_limit_s))


def query_as_runner(
    arguments: Sequence[str | Path],
    given: str,
    answer: Callable[[list[Document]], Iterable[Document]],
    *,
    messages: Messages,
) -> Document:
    """The document of a sweep whose points `answer` times: it gets each round's requests, and yields their replies."""
    with _started([*arguments, "--runner=-", "--json"], messages) as process:
        assert process.stdin
        assert process.stdout
        line = ""
        with contextlib.suppress(BrokenPipeError), process.stdin as replies:  # if it ends early, its output says why
            if given:
                print(given, file=replies, flush=True)
            while (line := process.stdout.readline()).startswith("["):
                for reply in answer(json.loads(line)):
                    print(json.dumps(reply), file=replies, flush=True)
        printed = ("" if line.startswith("[") else line) + process.stdout.read()
        said = process.stderr.read() if process.stderr else ""
        _check_end(process.wait(), printed, said)
    return _document(printed)
