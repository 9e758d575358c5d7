"""Puts a job that may hold arrays into the form that the executable reads."""

import dataclasses
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tpusim import _arrays, _janitor
from tpusim.errors import InputError

Job = Mapping[str, Any] | str | os.PathLike[str]


def _remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    _janitor.forget(folder)


class Workspace:
    """A temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="tpusim-"))
        _janitor.watch(str(self.path))
        weakref.finalize(self, _remove, str(self.path))


@dataclasses.dataclass(frozen=True)
class StagedJob:
    arguments: list[str]
    text: str  # for standard input
    workspace: Workspace


def _type_name(value: Any) -> str | None:
    """Of an element type of NumPy, JAX or PyTorch. The executable knows NumPy's names for them."""
    if type(value).__name__ == "dtype" and type(value).__module__ == "torch":
        return str(value).removeprefix("torch.")
    is_scalar_type = isinstance(value, type) and hasattr(value, "dtype")
    return str(np.dtype(value).name) if is_scalar_type or isinstance(value, np.dtype) else None


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if name := _type_name(value):
        return name
    if _arrays.is_array(value):
        return _arrays.to_numpy(value).tolist()
    raise InputError(f"a job cannot hold {value!r}; use numbers, strings, lists, dicts and arrays")


def to_json(value: Any) -> str:
    try:
        return json.dumps(value, default=_plain, allow_nan=False)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"the job cannot be written as JSON: {error}") from None


def _as_files(tensors: Mapping[str, Any], role: str, folder: Path) -> dict[str, Any]:
    """Arrays become files. A single number stays one, which fills its tensor."""
    files = dict(tensors)
    for index, (name, value) in enumerate(tensors.items()):
        if _arrays.is_array(value) and value.shape:
            files[name] = folder / f"{role}_{name if str(name).isidentifier() else index}.npy"
            _arrays.save(files[name], name, value)
    return files


def stage(job: Job, inputs: Mapping[str, Any] | None) -> StagedJob:
    workspace = Workspace()
    if isinstance(job, str | os.PathLike):
        name = os.fspath(job)
        files = _as_files(inputs or {}, "inputs", workspace.path)
        overrides = [f"--set=inputs.{key}={to_json(value)}" for key, value in files.items()]
        return StagedJob([f"./{name}" if name.startswith("-") else name, *overrides], "", workspace)
    if not isinstance(job, Mapping):
        raise InputError(f"a job is a dict, a file's path or a kernel's name, not a {type(job).__name__}")

    document = dict(job)
    if inputs and isinstance(document.setdefault("inputs", {}), Mapping):
        document["inputs"] = {**document["inputs"], **inputs}
    for role in ("inputs", "expected"):
        if isinstance(document.get(role), Mapping):
            document[role] = _as_files(document[role], role, workspace.path)
    return StagedJob(["-"], to_json(document), workspace)
