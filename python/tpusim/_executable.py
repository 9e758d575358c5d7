"""Finds the `tpusim` executable, and talks to it in JSON. Each call is a process, so none can affect the next."""

import itertools
import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from tpusim import _janitor, errors

Document = dict[str, Any]
# What becomes of standard error: nothing, only what the kernel prints is passed on, or the terminal shows it all.
Messages = Literal["dropped", "printed", "live"]

_PACKAGE = Path(__file__).resolve().parent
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


def _run(command: Sequence[str | Path], given: str, stderr: int | None) -> subprocess.CompletedProcess[str]:
    """As `subprocess.run`, but the process does not outlive this one."""
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=stderr, env=environment(), encoding="utf-8", errors="replace"
    )
    with _janitor.watching(process.pid), process:
        try:
            printed, said = process.communicate(given)
        finally:
            process.kill()
    return subprocess.CompletedProcess(command, process.returncode, printed, said)


def execute(arguments: Sequence[str | Path], given: str = "", *, messages: Messages = "dropped") -> str:
    """Returns the standard output, even of a run that the executable ends with an error of its own."""
    process = _run([locate(), *arguments], given, stderr=None if messages == "live" else subprocess.PIPE)
    said = process.stderr or ""
    if process.returncode == -signal.SIGILL:
        raise errors.Error(f"this build of tpusim uses instructions that this processor lacks. {_REBUILD}")
    if process.returncode < 0:
        raise errors.Error(f"tpusim was ended by {signal.Signals(-process.returncode).name}. {said}".strip())
    if process.returncode == 127:
        raise errors.Error(f"{said.strip()}. Install that library from your system's packages. Or: {_REBUILD}")
    if process.returncode != 0 and not process.stdout:
        raise errors.Error(said.strip() or f"tpusim ended with status {process.returncode}")
    if messages == "printed":
        lines = itertools.takewhile(lambda line: not line.startswith("error: "), said.splitlines(keepends=True))
        sys.stderr.writelines(line for line in lines if not line.startswith("warning: "))
    return process.stdout


def query(arguments: Sequence[str | Path], given: str = "", *, messages: Messages = "dropped") -> Document:
    """The document that a command prints with --json. One that reports an error is raised."""
    document: Document = json.loads(execute([*arguments, "--json"], given, messages=messages))
    if "error" in document:
        raise errors.from_document(document["error"])
    return document
