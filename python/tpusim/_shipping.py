"""Carries a job to a machine that shares no files with this one, and times it there."""

import dataclasses
import json
import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tpusim import _executable, _janitor, _jobs, errors
from tpusim._executable import Document

_IMPORT = re.compile(rb"^[ \t]*import[ \t]+([\w.]+)", re.MULTILINE)
_ARRAY_NAME = re.compile(r"(\.npz|\.safetensors):.*", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class File:
    start: bytes
    size: int  # zeros follow the start

    @staticmethod
    def read(path: Path) -> "File":
        """Timing never depends on floats, so of an array of them the header is enough."""
        length = -1
        if path.suffix == ".npy":
            try:
                array = np.load(path, mmap_mode="r")
                length = array.offset if array.dtype.kind in "fV" else -1
            except (ValueError, OSError):
                pass  # it goes whole, and the worker says what is wrong with it
        with path.open("rb") as stream:
            return File(stream.read(length), path.stat().st_size)

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as stream:
            stream.write(self.start)
            stream.truncate(self.size)


def _with_paths(value: Any, change: Callable[[str], str]) -> Any:
    """Changes every path in a resolved job. Its chip is spelled out, and all other paths are absolute."""
    if isinstance(value, Mapping):
        return {key: _with_paths(item, change) for key, item in value.items()}
    return change(value) if isinstance(value, str) and value.startswith("/") else value


def named_files(job: Document) -> list[Path]:
    """Those that the job names, and those that its kernel imports."""
    found: list[Path] = []

    def add(name: str) -> str:
        path = Path(_ARRAY_NAME.sub(r"\1", name))
        if path not in found and path.is_file():
            found.append(path)
            for module in _IMPORT.findall(path.read_bytes()) if path.suffix == ".tile" else []:
                add(f"{path.parent.joinpath(*module.decode().split('.'))}.tile")
        return name

    _with_paths(job, add)
    return found


def time_here(job: Mapping[str, Any]) -> Document:
    """The report of a timing-only run or of a model's step, or the error that it ends with."""
    try:
        command = ["model", "-"] if "model" in job else ["run", "-", "--timing-only"]
        return _executable.query(command, _jobs.to_json(job))
    except errors.Error as error:
        return errors.to_document(error)


def time_elsewhere(job: Document, files: Mapping[str, File]) -> Document:
    """Lays out the files under a temporary root, and reports as if they were in their own places."""
    _executable.locate()  # a broken installation is not this job's failure
    with tempfile.TemporaryDirectory(prefix="tpusim-") as folder, _janitor.watching(folder):
        root = str(Path(folder).resolve())
        for name, file in files.items():
            file.write(Path(root + name))
        result = time_here(_with_paths(job, lambda name: root + name))
    restored: Document = json.loads(json.dumps(result).replace(json.dumps(root)[1:-1], ""))
    return restored
