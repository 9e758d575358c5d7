"""What `tpusim resolve` tells of a chip or a job, without running anything."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from tpusim import _executable, _jobs
from tpusim._executable import Document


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


def files(job: Mapping[str, Any]) -> list[Document]:
    """The `path` of each file that a kernel's job reads, and whether timing needs its `header_only`."""
    return list(_executable.query(["resolve", "-"], _jobs.to_json(job))["files"])
