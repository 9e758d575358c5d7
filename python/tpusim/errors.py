"""The errors that the package raises. Each of the first three stands for one exit status of the command."""

from collections.abc import Mapping
from typing import Any


class Error(Exception):
    """The base of every error here. It is raised itself when the executable is missing or crashes."""

    kind = "internal"


class KernelFault(Error):
    """The kernel is wrong: it races, reads out of bounds or deadlocks."""

    kind = "fault"


class InputError(Error, ValueError):
    """The job, the kernel's source, its tiling or a tensor is wrong."""

    kind = "input"


class DoesNotFit(Error):
    """The kernel needs more VMEM, SMEM or HBM than the chip has."""

    kind = "does_not_fit"


class VerificationError(KernelFault):
    """The kernel ran, but its outputs differ from the expected ones. `result` holds the run or sweep."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class Unsupported(InputError):
    """A Pallas kernel uses something that the importer cannot translate."""


class CompilerWarning(UserWarning):
    """The kernel runs here, but the TPU's compiler would refuse it."""


def from_document(error: Mapping[str, str]) -> Error:
    """The exception for the `error` object of the command's JSON output."""
    kinds = {kind.kind: kind for kind in (KernelFault, InputError, DoesNotFit)}
    return kinds.get(error["kind"], Error)(error["message"])


def to_document(error: Error) -> dict[str, Any]:
    return {"error": {"kind": error.kind, "message": str(error)}}
