"""The releases of JAX that are tested, and what differs between them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import jax

from tpusim._run import warn

# The extra `pallas` in pyproject.toml has the same bounds.
OLDEST, TOO_NEW = (0, 10, 2), (0, 13)
_TESTED = "0.10.2, 0.11 and 0.12"


def _release() -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", jax.__version__)[:3])


if _release() < OLDEST:
    raise ImportError(f"tpusim.pallas works with JAX {_TESTED}, not {jax.__version__}: pip install 'jax>=0.10.2,<0.13'")


def warn_if_untested() -> None:
    if _release() >= TOO_NEW:
        warn(f"tpusim is tested with JAX {_TESTED}, not {jax.__version__}; importing a kernel may fail")


def scan_operands(parameters: Mapping[str, Any], operands: Sequence[Any]) -> list[list[Any]]:
    """Those of a scan that are fixed, those that are carried, and those that it steps through."""
    if "ft_in" in parameters:  # since 0.11
        return [list(group) for group in parameters["ft_in"].update(operands).unpack()]
    fixed, carried = parameters["num_consts"], parameters["num_carry"]
    return [list(operands[:fixed]), list(operands[fixed : fixed + carried]), list(operands[fixed + carried :])]
