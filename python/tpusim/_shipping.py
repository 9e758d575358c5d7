"""Carries a job to a machine that shares no files with this one, and times it there."""

import contextlib
import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tpusim import _executable, _jobs, errors
from tpusim._executable import Document


@dataclasses.dataclass(frozen=True)
class File:
    start: bytes
    size: int  # zeros follow the start

    @staticmethod
    def read(path: Path, header_only: bool) -> "File":
        """Only a .npy file can be cut to its header. Any other goes whole."""
        length = -1
        if header_only and path.suffix == ".npy":
            with contextlib.suppress(ValueError):  # an element type that NumPy lacks
                length = np.load(path, mmap_mode="r").offset
        with path.open("rb") as stream:
            return File(stream.read(length), path.stat().st_size)

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as stream:
            stream.write(self.start)
            stream.truncate(self.size)


def _under(root: str, value: Any) -> Any:
    """Moves every path of a resolved job. Its chip is spelled out, and all other paths are absolute."""
    if isinstance(value, Mapping):
        return {key: _under(root, item) for key, item in value.items()}
    return root + value if isinstance(value, str) and value.startswith("/") else value


def time_here(job: Mapping[str, Any], time_limit_s: float | None = None, flags: Sequence[str] = ()) -> Document:
    """The report of a timing-only run or of a model's step, or the error that it ends with."""
    try:
        command = ["model", "-"] if "model" in job else ["run", "-", "--timing-only"]
        return _executable.query([*command, *flags], _jobs.to_json(job), time_limit_s=time_limit_s)
    except errors.Error as error:
        return errors.to_document(error)


def time_elsewhere(
    job: Document, files: Mapping[str, File], time_limit_s: float | None = None, flags: Sequence[str] = ()
) -> Document:
    """Lays out the files under a temporary root, and reports as if they were in their own places."""
    _executable.locate()  # a broken installation is not this job's failure
    workspace = _jobs.Workspace()
    root = str(workspace.path.resolve())
    for name, file in files.items():
        file.write(Path(root + name))
    result = time_here(_under(root, job), time_limit_s, flags)
    restored: Document = json.loads(json.dumps(result).replace(json.dumps(root)[1:-1], ""))
    return restored
