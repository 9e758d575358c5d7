"""Makes XLA call back into Python for each kernel call, wherever that stands in a compiled function."""

import contextlib
import dataclasses
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import jax
import numpy as np
from jax._src import callback, config, core, dispatch, source_info_util
from jax._src.frozen_dict import FrozenDict
from jax._src.interpreters import mlir, partial_eval, pxla
from jax._src.lib import xla_client
from jax._src.pallas.mpmd import mpmd_map_p
from jax._src.pallas.pallas_call import pallas_call_p

from tpusim.errors import InputError
from tpusim.pallas.tracing import jaxprs, patches
from tpusim.pallas.tracing.lowering import Site
from tpusim.pallas.tracing.region import Region
from tpusim.pallas.tracing.turns import Execution, Turn

Arrays = Sequence[Any]  # NumPy's


class Runner(Protocol):
    """Runs the calls of one site. It must start no JAX computation."""

    @property
    def uses_mesh(self) -> bool: ...

    def alone(self, operands: Arrays) -> Arrays:
        """Where there is one chip."""

    def on_chip(self, turn: Turn, chip: int, operands: Arrays) -> Arrays:
        """If the kernel uses the mesh, each operand has a leading axis with those of all the chips."""


_UNUSED = "tpusim_unused_outputs"  # a key of a call's metadata

source_info_util.register_exclusion(__file__)


def _noting_unused_outputs(rule: Callable[..., Any]) -> Callable[..., Any]:
    """A lowering rule cannot see which outputs are used. Dead code elimination can, so it leaves a note."""

    def eliminate(used: Sequence[bool], *rest: Any) -> Any:
        inputs, eqn = rule(used, *rest)
        if eqn is not None and not all(used):
            unused = " ".join(str(index) for index, is_used in enumerate(used) if not is_used)
            metadata = FrozenDict({**(eqn.params["metadata"] or {}), _UNUSED: unused})
            eqn = eqn.replace(params={**eqn.params, "metadata": metadata})
        return inputs, eqn

    return eliminate


def _traceback(context: mlir.LoweringRuleContext) -> Any:
    """A call that is not under jit has no line in its equation, but the user's is then still on the stack."""
    recorded = context.traceback or source_info_util.current().traceback
    return recorded if jaxprs.place_of(recorded) else xla_client.Traceback.get_traceback()


def _region(context: mlir.LoweringRuleContext) -> Region:
    axes: Any = context.module_context.axis_context
    return Region.of(axes.mesh, axes.manual_axes) if getattr(axes, "manual_axes", None) else Region()


def _with_position(context: Any, operands: Sequence[Any], axes: Any, gathers: bool) -> tuple[list[Any], list[Any]]:
    """The chip's number and its operands, or those of all the chips, and their types.

    XLA does the gathering, as it keeps its collectives in one order on all devices, and callbacks in none.
    """

    def prepare(*arrays: Any) -> list[Any]:
        return [jax.lax.axis_index(axes), *(_gathered(x, axes) if gathers else x for x in arrays)]

    with config._check_vma(False):
        types = [core.ShapedArray(x.shape, x.dtype) for x in jax.eval_shape(prepare, *context.avals_in)]
        return list(mlir.lower_fun(prepare)(context.replace(avals_out=types, tokens_out=None), *operands)), types


def _gathered(array: Any, axes: Any) -> Any:
    """Narrow floats travel as integers, or XLA would change the bits of their NaNs."""
    bits = jax.dtypes.itemsize_bits(array.dtype)
    if not jax.dtypes.issubdtype(array.dtype, np.floating) or bits not in (8, 16):
        return jax.lax.all_gather(array, axes)
    return jax.lax.all_gather(array.view(f"uint{bits}"), axes).view(array.dtype)


class Callbacks:
    def __init__(self, runner_for: Callable[[Site], Runner]) -> None:
        self._runner_for = runner_for
        self._failures: list[Exception] = []  # XLA passes on only their text
        self._execution = Execution()  # of the function that is running on several devices
        self._one_execution = threading.RLock()
        self._patches = patches.Shared(self._make_patches)

    def installed(self) -> contextlib.AbstractContextManager[None]:
        return self._patches

    def _make_patches(self) -> Iterator[patches.Patch]:
        for primitive in (pallas_call_p, mpmd_map_p):
            rule = functools.partial(self._lower, primitive)
            entry = dataclasses.replace(mlir._lowerings[primitive], rule=rule)
            yield patches.entry(mlir._platform_specific_lowerings["cpu"], primitive, entry)
        eliminate = _noting_unused_outputs(partial_eval.dce_rules[pallas_call_p])
        yield patches.entry(partial_eval.dce_rules, pallas_call_p, eliminate)
        yield patches.attribute(pxla.ExecuteReplicated, "__call__", self._awaited(pxla.ExecuteReplicated.__call__))

    def _lower(self, primitive: core.Primitive, context: Any, *operands: Any, **parameters: Any) -> Any:
        unused = frozenset(map(int, dict(parameters["metadata"] or {}).get(_UNUSED, "").split()))
        inputs, outputs = ([core.physical_aval(x) for x in side] for side in (context.avals_in, context.avals_out))
        names, region = [""] * len(inputs), _region(context)
        site = Site(primitive, parameters, context.avals_in, outputs, _traceback(context), names, unused, region)
        if getattr(context.module_context.axis_context, "num_devices", 1) > 1:
            raise InputError(
                f"{site.place}: JAX cannot partition a kernel over several devices by itself; put it under a shard_map"
            )
        runner = self._runner_for(site)

        context.set_tokens_out(context.tokens_in)  # a call that asks to be interpreted has ordered effects
        physical, arguments = context.replace(avals_in=inputs, avals_out=outputs), list(operands)
        if region.mesh.size > 1:
            arguments, inputs = _with_position(physical, operands, region.mesh.names, runner.uses_mesh)
            physical, run = physical.replace(avals_in=inputs), functools.partial(self._on_chip, runner, outputs)
        else:
            run = functools.partial(self._alone, runner)
        return callback.emit_python_callback(
            physical, run, None, arguments, inputs, outputs, has_side_effect=True, returns_token=False
        )[0]

    def _alone(self, runner: Runner, *arrays: Any) -> Arrays:
        try:
            return runner.alone(arrays)
        except Exception as failure:
            self._failures.append(failure)
            raise RuntimeError(f"tpusim's failure {id(failure)}") from None

    def _on_chip(self, runner: Runner, outputs: Sequence[Any], chip: Any, *arrays: Any) -> Arrays:
        """A device that failed would leave the others waiting in a collective, so all go on to the end with zeros."""
        execution = self._execution
        try:
            if execution.failure is None:
                return runner.on_chip(execution.turn(id(runner), int(chip)), int(chip), arrays)
        except Exception as failure:
            execution.failure = execution.failure or failure
        return [np.zeros(output.shape, output.dtype) for output in outputs]

    @contextlib.contextmanager
    def _on_several_devices(self) -> Iterator[None]:
        with self._one_execution:
            self._execution = Execution()
            yield
            if self._execution.failure:
                raise self._execution.failure

    def _awaited(self, execute: Callable[..., Any]) -> Callable[..., Any]:
        """Waits for a function that has callbacks, so that its calls are on record and its failure is raised here."""

        def call(executable: Any, *arguments: Any) -> Any:
            if not executable.has_host_callbacks:
                return execute(executable, *arguments)
            executable.has_unordered_effects = True  # or jit would bypass this function from the second call on
            try:
                with self._on_several_devices() if len(executable._local_devices) > 1 else contextlib.nullcontext():
                    results = execute(executable, *arguments)
                    jax.effects_barrier()
            except (jax.errors.JaxRuntimeError, ValueError) as error:
                failure = next((f for f in self._failures if f"tpusim's failure {id(f)}" in str(error)), None)
                if failure is None:
                    raise
                self._failures.remove(failure)
                dispatch.runtime_tokens.clear()
                raise failure from None
            return results

        return call
