"""Runs a JAX function, with each of its kernel calls on the simulator."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from tpusim._executable import Document
from tpusim.pallas._function import evaluate
from tpusim.pallas._simulation import Folder, Recorder, Simulation
from tpusim.pallas._target import Chip, Target, VmemLimit
from tpusim.pallas.xla.estimate import Estimate, estimate
from tpusim.pallas.xla.groups import plan
from tpusim.pallas.xla.program import Program


class Result(Simulation):
    output: Any
    """What the function returns. An array that was not computed is a `jax.ShapeDtypeStruct`."""
    not_timed: dict[str, int]
    """The operations around the calls, which `time_us` leaves out, and how often each ran."""
    _program: Program
    _target: Target

    @functools.cached_property
    def _around(self) -> Estimate:
        planned = plan(self._program, self._target.fusion_mib)
        return estimate([planned], self._target.machine, self._workspace.path)[0]

    @property
    def total_us(self) -> float:
        """`time_us`, plus an estimate of XLA's operations around the calls. They are timed when first asked for."""
        return self.time_us + self._around.time_us

    @property
    def operations(self) -> list[Document]:
        """Each group of those operations: its `name`, `kind`, `count` of runs, and the `time_us` of them all."""
        return self._around.operations

    @property
    def untimed(self) -> list[str]:
        """The operations that `total_us` leaves out too."""
        return self._around.untimed

    @property
    def document(self) -> Document:
        return {**super().document, "total_us": self.total_us, "operations": self.operations, "untimed": self.untimed}

    def _summary(self) -> str:
        outside = ", ".join(f"{name} x{count}" for name, count in self.not_timed.items())
        return super()._summary() + (f"; around them (see total_us): {outside}" if outside else "")


def run(
    fn: Callable[..., Any],
    *args: Any,
    kwargs: Mapping[str, Any] | None = None,
    chip: Chip | None = None,
    slice: str | None = None,
    timing_only: bool = False,
    vmem_limit_mib: VmemLimit = None,
    check: bool = True,
    save: Folder = None,
) -> Result:
    """Calls `fn(*args, **kwargs)` as if on `chip`. A kernel with a `jax.ShapeDtypeStruct` for an input is only timed.

    The chip is v5e by default. Under `shard_map` the chips are those of `slice`, such as "v5e-8", or else of the
    smallest slice that holds the mesh. `vmem_limit_mib` replaces the kernels' own limits and the chip's. `check=False`
    switches off the checks for races and uninitialised data. The folder `save` gets each call's translated source,
    inputs and job, even if the call fails.
    """
    result = Result()
    recorder = Recorder(result, Target.of(chip, vmem_limit_mib, check, slice), save)
    simulate = functools.partial(recorder.run, timing_only=timing_only)
    result.output, program = evaluate(fn, args, kwargs or {}, recorder.target, simulate)
    result.not_timed, result._program, result._target = dict(program.operations), program, recorder.target
    return result
