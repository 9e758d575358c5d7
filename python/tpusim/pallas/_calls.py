"""Finds the kernel calls that a function makes, and turns each into a job."""

import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tpusim import _arrays, _executable, _jobs
from tpusim.errors import InputError
from tpusim.pallas.rules import RULES
from tpusim.pallas.tracing import jaxprs, releases
from tpusim.pallas.tracing.device import Device, stay_on_the_host
from tpusim.pallas.tracing.lowering import Site, lower
from tpusim.pallas.tracing.wrapper import Wrapper, is_known, unknown
from tpusim.pallas.translate.call import translate
from tpusim.pallas.translate.kernel import Kernel

Chip = str | os.PathLike[str] | Mapping[str, Any]

# What JAX calls each chip.
_DEVICE_KINDS = {
    "v2": "TPU v2",
    "v3": "TPU v3",
    "v4": "TPU v4",
    "v5e": "TPU v5 lite",
    "v5p": "TPU v5",
    "v6e": "TPU v6 lite",
    "v7x": "TPU7x",
}


@dataclasses.dataclass(frozen=True)
class Target:
    chip: Any  # as a job names it, from any folder
    device: Device
    vmem_limit_mib: float | str | None

    @staticmethod
    def of(chip: Chip, vmem_limit_mib: float | str | None) -> "Target":
        releases.warn_if_untested()
        stay_on_the_host()
        workspace = _jobs.Workspace()
        (workspace.path / "idle.tile").write_text("kernel idle() -> (out: f32[1]):\n    lenient()\n")
        job = {"chip": chip, "kernel": workspace.path / "idle.tile"}
        report = _executable.query(["run", "-", "--timing-only"], _jobs.to_json(job))
        resolved = report["job"]["chip"]
        family = resolved if isinstance(resolved, str) else resolved.get("base")
        if family not in _DEVICE_KINDS:
            raise InputError(
                f'JAX lowers for a known TPU, so give the chip a "base": one of {", ".join(_DEVICE_KINDS)}'
            )
        cores = min(report["chip"]["cores"], 2 if family in ("v4", "v5p") else 1)
        return Target(resolved, Device(_DEVICE_KINDS[family], cores), vmem_limit_mib)


@dataclasses.dataclass(frozen=True)
class Call:
    kernel: Kernel
    tensors: dict[str, Any]  # the inputs whose values are known
    vmem_limit_mib: float | str | None

    @property
    def has_values(self) -> bool:
        return len(self.tensors) == len(self.kernel.inputs)

    @property
    def tables(self) -> dict[str, Any]:
        """All that timing needs."""
        return {name: value for name, value in self.tensors.items() if name in self.kernel.tables}

    def stored(self, tensors: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _stored(value).reshape(self.kernel.types[name].shape or 1) for name, value in tensors.items()}


def _stored(value: Any) -> Any:
    """As the TPU holds an array: it has no unsigned types, and keeps a truth value in a whole word."""
    array = np.asarray(
        jax.random.key_data(value) if jnp.issubdtype(jnp.result_type(value), jax.dtypes.prng_key) else value
    )
    if array.dtype.kind == "b":
        return array.astype(np.int32)
    return array.view(f"i{array.itemsize}") if array.dtype.kind == "u" else array


def write_job(
    stem: Path, source: str, inputs: Mapping[str, Any], chip: Any, vmem_limit_mib: float | str | None
) -> dict[str, Any]:
    """Writes the kernel's source and its inputs, as files whose names start with `stem`."""
    job: dict[str, Any] = {"chip": chip, "kernel": Path(f"{stem}.tile"), "inputs": {}}
    job["kernel"].write_text(source, encoding="utf-8")
    for name, value in inputs.items():
        job["inputs"][name] = Path(f"{stem}.{name}.npy")
        _arrays.save(job["inputs"][name], name, value)
    return job if vmem_limit_mib is None else {**job, "vmem_limit_mib": vmem_limit_mib}


Simulator = Callable[[Call], Mapping[str, Any]]  # returns the outputs by name, or none if it only timed the call


class _Evaluation:
    def __init__(self, target: Target, simulate: Simulator) -> None:
        self._target = target
        self._simulate = simulate
        self.kernels: dict[jaxprs.Equation, Kernel] = {}

    def run_kernel(
        self, eqn: jaxprs.Equation, operands: list[Any], names: list[str], unused: frozenset[int]
    ) -> list[Any]:
        if eqn not in self.kernels:
            inputs, results = ([v.aval for v in variables] for variables in (eqn.invars, eqn.outvars))
            site = Site(eqn.primitive, eqn.params, inputs, results, eqn.source_info.traceback, names, unused)
            self.kernels[eqn] = translate(lower(self._target.device, site), RULES)
        kernel = self.kernels[eqn]
        tensors = {name: value for name, value in zip(kernel.inputs, operands, strict=True) if is_known(value)}
        if missing := sorted(kernel.tables - set(tensors)):
            raise InputError(
                f"{jaxprs.where(eqn)}: the time of {kernel.name} depends on the values of {', '.join(missing)}; pass "
                "arrays in place of jax.ShapeDtypeStruct for what they are computed from, and no timing_only if "
                "another kernel computes them"
            )
        limit = self._target.vmem_limit_mib
        if limit is None and kernel.vmem_limit_bytes is not None:
            limit = kernel.vmem_limit_bytes / 2**20
        outputs = self._simulate(Call(kernel, tensors, limit))
        return [
            jnp.asarray(outputs[name].astype(result.dtype).reshape(result.shape)) if name in outputs else result
            for name, result in zip(kernel.outputs, map(unknown, eqn.outvars), strict=True)
        ]


def _is_operand(leaf: Any) -> bool:
    return _arrays.is_array(leaf) or not is_known(leaf)


def evaluate(
    function: Callable[..., Any], arguments: Sequence[Any], target: Target, simulate: Simulator
) -> tuple[Any, Counter[str]]:
    """Returns the function's result, and the operations that ran outside kernels. Only arrays are traced."""
    leaves, structure = jax.tree.flatten(tuple(arguments))
    if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
        raise InputError("the arguments are being traced; put jit, vmap and grad inside the function that is run")

    def of_operands(*traced: Any) -> Any:
        rest = iter(traced)
        return function(*jax.tree.unflatten(structure, [next(rest) if _is_operand(x) else x for x in leaves]))

    operands = [_arrays.to_numpy(x) if hasattr(x, "detach") else x for x in leaves if _is_operand(x)]
    operands = [jnp.asarray(x) if is_known(x) else x for x in operands]
    jaxpr, result = jaxprs.trace(target.device, of_operands, operands)

    evaluation = _Evaluation(target, simulate)
    wrapper = Wrapper(evaluation.run_kernel)
    outputs = [jnp.asarray(x) if is_known(x) else x for x in wrapper.run(jaxpr, operands)]
    if not evaluation.kernels:
        raise InputError("the function calls no Pallas kernel, so there is nothing to simulate")
    return jax.tree.unflatten(result, outputs), wrapper.not_timed
