"""Exports one job's kernel to Pallas."""

import os
from collections.abc import Mapping
from typing import Any

from tpusim import _executable, _jobs
from tpusim._run import warn
from tpusim.errors import CompilerWarning


def export(
    job: _jobs.Job,
    file: str | os.PathLike[str] | None = None,
    *,
    inputs: Mapping[str, Any] | None = None,
    save_data: str | os.PathLike[str] | None = None,
) -> str:
    """Returns the source of a module that runs the job's kernel with Pallas, and writes it to `file` if one is given.

    The job and `inputs` are as for `run`. With `save_data`, the job also runs, and that folder gets the inputs and
    outputs against which the module checks itself.
    """
    staged = _jobs.stage(job, inputs)
    paths = {"output": file, "save-data": save_data}
    flags = [f"--{flag}={os.fspath(path)}" for flag, path in paths.items() if path is not None]
    exported = _executable.query(["export", *staged.arguments, *flags], staged.text)
    for message in exported["compiler_warnings"]:
        warn(message, CompilerWarning)
    for message in exported["other_warnings"]:
        warn(message)
    return str(exported["source"])
