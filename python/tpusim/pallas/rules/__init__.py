"""How each Mosaic operation is written in the kernel language. Importing a module registers its rules."""

from tpusim.pallas.rules import arithmetic, bits, control, floats, integers, memory, products, tiles, views  # noqa: F401
from tpusim.pallas.rules.registry import RULES

__all__ = ["RULES"]
