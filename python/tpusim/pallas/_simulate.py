"""Runs the kernel calls of code that knows nothing of tpusim."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tpusim.errors import InputError
from tpusim.pallas._calls import Call, as_declared
from tpusim.pallas._simulation import Folder, Recorder, Simulation
from tpusim.pallas._target import Chip, Target, VmemLimit
from tpusim.pallas.tracing import lowering
from tpusim.pallas.tracing.callbacks import Callbacks

# Of the blocks that are open, the innermost last. JAX caches what it compiles, so a callback may serve several blocks,
# and it looks here each time.
_RECORDERS: list[Recorder] = []


def _innermost() -> Recorder:
    if not _RECORDERS:
        raise InputError("this function was compiled inside tpusim.pallas.simulate, so call it inside too")
    return _RECORDERS[-1]


def _callback_for(site: lowering.Site) -> Callable[..., Sequence[Any]]:
    target = _innermost().target
    call = Call.of(lowering.lower(target.device, site), target)

    def callback(*operands: Any) -> Sequence[Any]:
        outputs = _innermost().run_and_release(call.given(operands))
        return [
            as_declared(outputs[name], result) if name in outputs else np.zeros(result.shape, result.dtype)  # unused
            for name, result in zip(call.kernel.outputs, site.outputs, strict=True)
        ]

    return callback


_CALLBACKS = Callbacks(_callback_for)


@contextlib.contextmanager
def simulate_on(target: Target, save: Folder = None) -> Iterator[Simulation]:
    simulation = Simulation()
    recorder = Recorder(simulation, target, save)
    _RECORDERS.append(recorder)
    try:
        with target.device.present_everywhere(), _CALLBACKS.installed():
            yield simulation
    finally:
        _RECORDERS.remove(recorder)


def simulate(
    chip: Chip = "v5e", *, vmem_limit_mib: VmemLimit = None, check: bool = True, save: Folder = None
) -> contextlib.AbstractContextManager[Simulation]:
    """In this block JAX has the TPU `chip`, and every kernel call runs on the simulator, in every thread.

    The keywords are those of `run`. An error of the kernel's is raised by the call that ran it.
    """
    return simulate_on(Target.of(chip, vmem_limit_mib, check), save)
