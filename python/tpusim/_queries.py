"""What the executable tells of a chip, a slice or a job, without running a kernel."""

import dataclasses
import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tpusim import _executable, _jobs
from tpusim._executable import Document
from tpusim.errors import InputError


@dataclasses.dataclass(frozen=True)
class Chip:
    value: str | Document  # as a job names it, from any folder
    figures: Document  # a whole chip file

    @property
    def base(self) -> str | None:
        """The shipped chip that it is, or derives from."""
        return self.figures.get("base")


def chip(given: str | os.PathLike[str] | Mapping[str, Any]) -> Chip:
    resolved = _executable.query(["resolve", "--chip", _jobs.to_json(given)])
    return Chip(resolved["chip"], resolved["figures"])


@dataclasses.dataclass(frozen=True)
class Slice:
    name: str
    chip: str | Document  # as a job names it
    sides: tuple[int, ...]  # in packages
    chips_per_package: int  # 2 where each core is a device of its own

    @property
    def chips(self) -> int:
        return math.prod(self.sides) * self.chips_per_package


def collective(kind: str, size: int, along: Sequence[str], machine: Mapping[str, Any]) -> Document:
    """The time of a collective of `size` bytes. `machine` holds a job's slice, chip and mesh."""
    keys = [f"--set={key}={_jobs.to_json(machine[key])}" for key in ("slice", "chip", "mesh") if key in machine]
    return _executable.query(["collective", kind, str(size), *keys, *(f"--along={axis}" for axis in along)])


def slice_of(machine: Mapping[str, Any]) -> Slice:
    """The one that is named, or else the smallest that holds the mesh. One that cannot hold it is refused."""
    try:
        found = collective("all_gather", 0, (), machine)
    except InputError as error:
        raise InputError(re.sub(r"^--set \w+: ", "", str(error))) from None
    return Slice(found["slice"], found["chip"], tuple(found["slice_sides"]), found["chips_per_package"])


def files(job: Mapping[str, Any]) -> list[Document]:
    """The `path` of each file that a kernel's job reads, and whether timing needs its `header_only`."""
    return list(_executable.query(["resolve", "-"], _jobs.to_json(job))["files"])
