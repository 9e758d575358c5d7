"""The releases of JAX that are tested, and what differs between them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import jax

from tpusim._run import warn

OLDEST, NEWEST = "0.10.2", "0.12.2"
REQUIREMENT = f"jax>={OLDEST},<={NEWEST}"  # as in pyproject.toml


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


if _numbers(jax.__version__) < _numbers(OLDEST):
    raise ImportError(f"tpusim.pallas does not work with JAX {jax.__version__}: pip install '{REQUIREMENT}'")


def warn_if_untested() -> None:
    if _numbers(jax.__version__) > _numbers(NEWEST):
        warn(f"tpusim is tested with JAX {OLDEST} to {NEWEST}, not {jax.__version__}; importing a kernel may fail")


def scan_operands(parameters: Mapping[str, Any], operands: Sequence[Any]) -> list[list[Any]]:
    """Those of a scan that are fixed, those that are carried, and those that it steps through."""
    if "ft_in" in parameters:  # since 0.11
        return [list(group) for group in parameters["ft_in"].update(operands).unpack()]
    fixed, carried = parameters["num_consts"], parameters["num_carry"]
    return [list(operands[:fixed]), list(operands[fixed : fixed + carried]), list(operands[fixed + carried :])]
