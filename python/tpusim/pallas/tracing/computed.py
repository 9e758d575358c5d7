"""Which arrays XLA computes, and does not merely hand on. It may leave those in VMEM for the kernel that follows."""

from collections.abc import Iterable
from typing import Any

from tpusim.pallas.tracing import jaxprs

# These only give an array another shape, as long as its size stays.
_RENAMING = ("reshape", "squeeze", "broadcast_in_dim", "jit")


def computes(eqn: jaxprs.Equation) -> bool:
    return not all(map(_only_renames, jaxprs.nested(eqn)))


def _only_renames(eqn: jaxprs.Equation) -> bool:
    name = eqn.primitive.name
    return name in _RENAMING and (name == "jit" or eqn.invars[0].aval.size == eqn.outvars[0].aval.size)


class ComputedArrays:
    """A set of arrays, by their identity."""

    def __init__(self) -> None:
        self._by_id: dict[int, Any] = {}

    def add(self, arrays: Iterable[Any]) -> None:
        self._by_id.update((id(array), array) for array in arrays)

    def __contains__(self, array: object) -> bool:
        return id(array) in self._by_id
