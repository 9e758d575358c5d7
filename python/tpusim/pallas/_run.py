"""Runs a JAX function, with each of its kernel calls on the simulator."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from tpusim._executable import Document
from tpusim.pallas._function import evaluate
from tpusim.pallas._simulation import Folder, Recorder, Simulation
from tpusim.pallas._target import Chip, Target, VmemLimit


class Result(Simulation):
    output: Any
    """What the function returns. An array that was not computed is a `jax.ShapeDtypeStruct`."""
    not_timed: dict[str, int]
    """The operations around the calls, which ran in JAX, and how often."""

    @property
    def document(self) -> Document:
        return {**super().document, "untimed": list(self.not_timed)}

    def _summary(self) -> str:
        outside = ", ".join(f"{name} x{count}" for name, count in self.not_timed.items())
        return super()._summary() + (f"; not timed: {outside}" if outside else "")


def run(
    fn: Callable[..., Any],
    *args: Any,
    kwargs: Mapping[str, Any] | None = None,
    chip: Chip = "v5e",
    timing_only: bool = False,
    vmem_limit_mib: VmemLimit = None,
    check: bool = True,
    save: Folder = None,
) -> Result:
    """Calls `fn(*args, **kwargs)` as if on `chip`. A kernel with a `jax.ShapeDtypeStruct` for an input is only timed.

    `vmem_limit_mib` replaces the kernels' own limits and the chip's. `check=False` switches off the checks for races
    and uninitialised data. The folder `save` gets each call's translated source, inputs and job, even if the call
    fails.
    """
    result = Result()
    recorder = Recorder(result, Target.of(chip, vmem_limit_mib, check), save)
    simulate = functools.partial(recorder.run, timing_only=timing_only)
    result.output, not_timed = evaluate(fn, args, kwargs or {}, recorder.target, simulate)
    result.not_timed = dict(not_timed)
    return result
