"""How each Mosaic operation is written in the kernel language. Importing a module registers its rules."""

from tpusim.pallas.rules import (  # noqa: F401
    arithmetic,
    bits,
    control,
    floats,
    integers,
    memory,
    products,
    semaphores,
    tiles,
    views,
)
from tpusim.pallas.rules.registry import RULES

__all__ = ["RULES"]
