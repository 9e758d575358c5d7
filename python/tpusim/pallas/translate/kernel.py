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
    types: dict[str, Type]
    tables: frozenset[str]  # the inputs whose values are needed to time the kernel
    body: list[str]
    vmem_limit_bytes: int | None

    def _declared(self, names: Iterable[str], suffix: str = "") -> list[str]:
        return [declaration(name + suffix, self.types[name]) for name in names if name not in self.scratch]

    @property
    def source(self) -> str:
        return _source([], self.name, self._declared(self.inputs), self._declared(self.outputs), self.body)


def declaration(name: str, stored: Type) -> str:
    return f"{name}: {stored._replace(shape=stored.shape or (1,))}"


def suffix_of(stage: int) -> str:
    """Keeps the tensors of a chain's stages apart. No translated name has two underscores in a row."""
    return f"__{stage}"


def chain(kernels: Sequence[Kernel]) -> str:
    """One source that runs each kernel as a stage, on tensors of its own."""
    functions, inputs, outputs, stages, names = [], [], [], [], Names()
    for index, kernel in enumerate(kernels):
        suffix = suffix_of(index)
        inputs += kernel._declared(kernel.inputs, suffix)
        outputs += kernel._declared(kernel.outputs, suffix)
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
