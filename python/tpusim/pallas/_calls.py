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
from tpusim.pallas._target import Target, VmemLimit
from tpusim.pallas.rules import RULES
from tpusim.pallas.tracing.wrapper import is_known
from tpusim.pallas.translate.call import translate
from tpusim.pallas.translate.kernel import Kernel, Lowered


@dataclasses.dataclass(frozen=True)
class Call:
    kernel: Kernel
    vmem_limit_mib: VmemLimit
    digest: str  # of the Mosaic module without its lines, so the same on any machine
    tensors: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # the inputs whose values are known

    @staticmethod
    def of(lowered: Lowered, target: Target) -> "Call":
        kernel = translate(lowered, RULES)
        digest = hashlib.sha256(re.sub(r" loc\(.*", "", lowered.module).encode()).hexdigest()
        return Call(kernel, target.limit_for(kernel.vmem_limit_bytes), digest)

    def given(self, operands: Sequence[Any]) -> "Call":
        pairs = zip(self.kernel.inputs, operands, strict=True)
        return dataclasses.replace(self, tensors={name: value for name, value in pairs if is_known(value)})

    @property
    def has_values(self) -> bool:
        return len(self.tensors) == len(self.kernel.inputs)

    def for_timing(self) -> "Call":
        """With only the inputs that its time depends on."""
        tables = {name: _stored(value) for name, value in self.tensors.items() if name in self.kernel.tables}
        return dataclasses.replace(self, tensors=tables)

    @property
    def inputs(self) -> dict[str, NDArray[Any]]:
        return {name: _stored(x).reshape(self.kernel.types[name].shape or 1) for name, x in self.tensors.items()}


def _stored(value: Any) -> NDArray[Any]:
    """As the TPU holds an array: it has no unsigned types, and keeps a truth value in a whole word."""
    is_key = isinstance(value, jax.Array) and jnp.issubdtype(value.dtype, jax.dtypes.prng_key)
    array = np.asarray(jax.random.key_data(value) if is_key else value)
    if array.dtype.kind == "b":
        return array.astype(np.int32)
    name = array.dtype.name
    return array.view(name.removeprefix("u")) if name.startswith("uint") else array


def as_declared(output: NDArray[Any], declared: Any) -> NDArray[Any]:
    """An output of the simulator, in the type and shape that the call declares."""
    # These two are the high bits of a wider float. A cast would change a NaN, which may really be packed data.
    if declared.dtype == jnp.bfloat16:
        output = (output.view(np.uint32) >> 16).astype(np.uint16).view(declared.dtype)
    elif declared.dtype == jnp.float8_e5m2:
        output = (output.astype(np.float16).view(np.uint16) >> 8).astype(np.uint8).view(declared.dtype)
    return output.astype(declared.dtype).reshape(declared.shape)


def write_job(stem: Path, source: str, inputs: Mapping[str, Any], chip: Any, limit: VmemLimit) -> dict[str, Any]:
    """Writes the kernel's source and its inputs, as files whose names start with `stem`."""
    job: dict[str, Any] = {"chip": chip, "kernel": Path(f"{stem}.tile"), "inputs": {}}
    job["kernel"].write_text(source, encoding="utf-8")
    for name, value in inputs.items():
        job["inputs"][name] = Path(f"{stem}.{name}.npy")
        _arrays.save(job["inputs"][name], name, value)
    return job if limit is None else {**job, "vmem_limit_mib": limit}
