"""One kernel call: its translation, its arrays as the TPU holds them, and its job."""

import dataclasses
import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from tpusim import _arrays
from tpusim._executable import Document
from tpusim._run import warn
from tpusim.pallas._target import Target, VmemLimit
from tpusim.pallas.mesh.chips import Mesh, PerChip, each, is_key, shared_if_equal
from tpusim.pallas.rules import RULES
from tpusim.pallas.tracing.jaxprs import is_known
from tpusim.pallas.translate.call import translate
from tpusim.pallas.translate.kernel import Kernel, Lowered


@dataclasses.dataclass(frozen=True)
class Call:
    kernel: Kernel
    vmem_limit_mib: VmemLimit
    digest: str  # of the Mosaic module without its lines, so the same on any machine
    mesh: Mesh
    tensors: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # the inputs whose values are known

    @staticmethod
    def of(lowered: Lowered, target: Target, mesh: Mesh) -> "Call":
        kernel = translate(lowered, RULES)
        for name in kernel.overwritten:
            if kernel.inputs.index(name) not in lowered.computed_inputs:
                warn(
                    f"{lowered.place}: {kernel.name} writes to its input {name}, which on a TPU overwrites the "
                    "caller's array; unless that is only scratch, alias it to an output"
                )
        digest = hashlib.sha256(re.sub(r" loc\(.*", "", lowered.module).encode()).hexdigest()
        return Call(kernel, target.limit_for(kernel.vmem_limit_bytes), digest, mesh)

    def given(self, operands: Sequence[Any]) -> "Call":
        pairs = zip(self.kernel.inputs, operands, strict=True)
        return dataclasses.replace(self, tensors={name: value for name, value in pairs if is_known(value)})

    @property
    def has_values(self) -> bool:
        return len(self.tensors) == len(self.kernel.inputs)

    def for_timing(self) -> "Call":
        """With only the inputs that its time depends on."""
        tables = {name: each(_stored, value) for name, value in self.tensors.items() if name in self.kernel.tables}
        return dataclasses.replace(self, tensors={name: shared_if_equal(table) for name, table in tables.items()})

    @property
    def job_mesh(self) -> Mesh:
        """The chips that are simulated. Where all would do just the same, one stands for them."""
        differs = self.kernel.uses_mesh or any(isinstance(value, PerChip) for value in self.tensors.values())
        return self.mesh if differs and self.mesh.size > 1 else Mesh()

    @property
    def job_kernel(self) -> Kernel:
        return dataclasses.replace(self.kernel, is_split=self.job_mesh.size > 1)

    @property
    def inputs(self) -> dict[str, NDArray[Any]]:
        return {name: self._joined(name, value) for name, value in self.tensors.items()}

    def _joined(self, name: str, value: Any) -> NDArray[Any]:
        """A chip that has taken another branch repeats the work of one that has not, which changes no time."""
        arrays = value.arrays if isinstance(value, PerChip) else {0: value}
        shards = (arrays.get(chip, arrays[min(arrays)]) for chip in range(self.job_mesh.size))
        first, *others = (_stored(shard).reshape(self.kernel.types[name].shape or 1) for shard in shards)
        return np.concatenate([first, *others]) if others else first

    def shards_of(self, output: NDArray[Any], declared: Any) -> list[NDArray[Any]]:
        """For each chip of the mesh, its part of an output of the job."""
        shards = [_as_declared(shard, declared) for shard in np.split(output, self.job_mesh.size)]
        return shards * (self.mesh.size // len(shards))


def _stored(value: Any) -> NDArray[Any]:
    """As the TPU holds an array: it has no unsigned types, and keeps a truth value in a whole word."""
    array = np.asarray(jax.random.key_data(value) if is_key(value) else value)
    if array.dtype.kind == "b":
        return array.astype(np.int32)
    name = array.dtype.name
    return array.view(name.removeprefix("u")) if name.startswith("uint") else array


def _as_declared(output: NDArray[Any], declared: Any) -> NDArray[Any]:
    """An output of the simulator, in the type and shape that the call declares."""
    # These two are the high bits of a wider float. A cast would change a NaN, which may really be packed data.
    if declared.dtype == jnp.bfloat16:
        output = (output.view(np.uint32) >> 16).astype(np.uint16).view(declared.dtype)
    elif declared.dtype == jnp.float8_e5m2:
        output = (output.astype(np.float16).view(np.uint16) >> 8).astype(np.uint8).view(declared.dtype)
    return output.astype(declared.dtype).reshape(declared.shape)


def write_job(stem: Path, source: str, inputs: Mapping[str, Any], machine: Document, limit: VmemLimit) -> Document:
    """Writes the kernel's source and its inputs, as files whose names start with `stem`."""
    job: Document = {**machine, "kernel": Path(f"{stem}.tile"), "inputs": {}}
    job["kernel"].write_text(source, encoding="utf-8")
    for name, value in inputs.items():
        job["inputs"][name] = Path(f"{stem}.{name}.npy")
        _arrays.save(job["inputs"][name], name, value)
    return job if limit is None else {**job, "vmem_limit_mib": limit}
