"""What a translation starts from and what it gives, and the source text of one kernel or several."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tpusim.pallas.translate.mosaic import Place, Type
from tpusim.pallas.translate.names import Names


@dataclasses.dataclass(frozen=True)
class Lowered:
    """A kernel call as JAX hands it to the TPU compiler."""

    name: str
    module: str
    inputs: list[Type]  # the run-time extents of the grid, the prefetched tables, and then the other operands
    outputs: list[Type]
    aliases: dict[int, int]  # for an output, the input whose memory it takes over
    unused_outputs: frozenset[int]  # by the calling function
    computed_inputs: frozenset[int]  # by XLA, in the calling function
    argument_names: Sequence[str]  # of the kernel's references
    operand_names: Sequence[str]  # of the inputs, where the calling function has one for them
    vmem_limit_bytes: int | None
    compiler_params: Mapping[str, Any]  # the fields of pltpu.CompilerParams that differ from their defaults
    place: Place | None


@dataclasses.dataclass(frozen=True)
class Kernel:
    name: str
    inputs: list[str]
    outputs: list[str]  # one that is updated in place has the name of its input
    scratch: frozenset[str]  # the outputs that only the kernel uses; its body declares them
    overwritten: list[str]  # the inputs that it writes to, though no output takes them over
    types: dict[str, Type]
    tables: frozenset[str]  # the inputs whose values are needed to time the kernel
    body: list[str]
    vmem_limit_bytes: int | None
    uses_mesh: bool  # it reads its chip's position, or names a chip
    is_split: bool = False  # each of its tensors holds those of all the chips, joined along the first axis

    def _declared(self, names: Iterable[str], suffix: str = "") -> list[str]:
        own = (name for name in names if name not in self.scratch)
        return [declaration(name + suffix, self.types[name], self.is_split) for name in own]

    @property
    def _written(self) -> list[str]:
        return self.outputs + self.overwritten

    @property
    def source(self) -> str:
        return _source([], self.name, self._declared(self.inputs), self._declared(self._written), self.body)


def declaration(name: str, stored: Type, is_split: bool = False) -> str:
    first, *others = map(str, stored.shape or (1,))
    return f"{name}: {stored.dtype}[{', '.join([f'split({first})' if is_split else first, *others])}]"


def suffix_of(stage: int) -> str:
    """Keeps the tensors of a chain's stages apart. No translated name has two underscores in a row."""
    return f"__{stage}"


def chain(kernels: Sequence[Kernel]) -> str:
    """One source that runs each kernel as a stage, on tensors of its own."""
    functions, inputs, outputs, stages, names = [], [], [], [], Names()
    for index, kernel in enumerate(kernels):
        suffix = suffix_of(index)
        inputs += kernel._declared(kernel.inputs, suffix)
        outputs += kernel._declared(kernel._written, suffix)
        tensors = [name for name in kernel.types if name not in kernel.scratch]
        functions += [f"def call{suffix}({', '.join(tensors)}):", *_indented(kernel.body), ""]
        arguments = ", ".join(name + suffix for name in tensors)
        stages += [f"stage {names.fresh(kernel.name)}:", f"    call{suffix}({arguments})"]
    return _source(functions, kernels[0].name, inputs, outputs, stages)


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def _source(functions: list[str], name: str, inputs: list[str], outputs: list[str], body: list[str]) -> str:
    head = f"kernel {name}({', '.join(inputs)}) -> ({', '.join(outputs)}):"
    opening = ['"""Translated from Pallas."""', "imported()", "lenient()"]
    return "\n".join(["format 1", "", *functions, head, *_indented(opening + body), ""])
