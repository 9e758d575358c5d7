"""Runs the kernel calls of code that knows nothing of tpusim."""

import contextlib
from collections.abc import Iterator

import jax
import numpy as np

from tpusim._run import warn
from tpusim.errors import InputError, KernelFault
from tpusim.pallas._calls import Call
from tpusim.pallas._simulation import Folder, Recorder, Simulation
from tpusim.pallas._target import Chip, Target, VmemLimit
from tpusim.pallas.mesh.chips import PerChip
from tpusim.pallas.tracing import lowering
from tpusim.pallas.tracing.callbacks import Arrays, Callbacks
from tpusim.pallas.tracing.turns import Turn

# Of the blocks that are open, the innermost last. JAX caches what it compiles, so a callback may serve several blocks,
# and it looks here each time.
_RECORDERS: list[Recorder] = []


def _innermost() -> Recorder:
    if not _RECORDERS:
        raise InputError("this function was compiled inside tpusim.pallas.simulate, so call it inside too")
    return _RECORDERS[-1]


class _SiteRunner:
    def __init__(self, site: lowering.Site) -> None:
        target, mesh = _innermost().target, site.region.mesh
        target.check_holds(mesh, str(site.place))
        self._call = Call.of(lowering.lower(target.device, site), target, mesh)
        self._results = site.outputs
        self.uses_mesh = self._call.kernel.uses_mesh

    def _run(self, operands: Arrays, turn: Turn | None = None) -> dict[int, Arrays]:
        """Each chip's outputs. One that nothing uses is zeros."""
        call = self._call.given(operands)
        outputs = _innermost().run_and_release(call, turn)
        shards = [
            call.shards_of(outputs[name], x) if name in outputs else [np.zeros(x.shape, x.dtype)] * call.mesh.size
            for name, x in zip(call.kernel.outputs, self._results, strict=True)
        ]
        return {chip: [arrays[chip] for arrays in shards] for chip in range(call.mesh.size)}

    def alone(self, operands: Arrays) -> Arrays:
        return self._run(operands)[0]

    def on_chip(self, turn: Turn, chip: int, operands: Arrays) -> Arrays:
        if not self.uses_mesh:  # the others may have taken another branch, so this chip cannot wait for them
            try:
                return self._run(operands, turn)[chip]
            except KernelFault as fault:
                raise KernelFault(f"{fault} (on chip {chip})") from None
        with turn.lock:
            if turn.outputs is None:
                turn.outputs = {}  # as it stays after a failure
                turn.outputs = self._run([PerChip(dict(enumerate(np.asarray(stack)))) for stack in operands])
            return turn.outputs.pop(chip, None) or [np.zeros(x.shape, x.dtype) for x in self._results]


_CALLBACKS = Callbacks(_SiteRunner)


@contextlib.contextmanager
def simulate_on(target: Target, save: Folder = None) -> Iterator[Simulation]:
    if target.slice and jax.device_count() < target.slice.chips:
        warn(
            f"JAX has started with {jax.device_count()} of the {target.slice.chips} devices of {target.slice.name}; "
            f"set JAX_NUM_CPU_DEVICES={target.slice.chips}, or enter simulate before JAX's first computation"
        )
    simulation = Simulation()
    recorder = Recorder(simulation, target, save)
    _RECORDERS.append(recorder)
    try:
        with target.device.present_everywhere(), _CALLBACKS.installed():
            yield simulation
    finally:
        _RECORDERS.remove(recorder)


def simulate(
    chip: Chip | None = None,
    *,
    slice: str | None = None,
    vmem_limit_mib: VmemLimit = None,
    check: bool = True,
    save: Folder = None,
) -> contextlib.AbstractContextManager[Simulation]:
    """In this block JAX has the TPU `chip`, and every kernel call runs on the simulator, in every thread.

    The keywords are those of `run`. An error of the kernel's is raised by the call that ran it.
    """
    return simulate_on(Target.of(chip, vmem_limit_mib, check, slice), save)
