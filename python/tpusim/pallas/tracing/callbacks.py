"""Makes XLA call back into Python for each kernel call, wherever that stands in a compiled function."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
from jax._src import callback, core, dispatch, source_info_util
from jax._src.frozen_dict import FrozenDict
from jax._src.interpreters import mlir, partial_eval, pxla
from jax._src.lib import xla_client
from jax._src.pallas.mpmd import mpmd_map_p
from jax._src.pallas.pallas_call import pallas_call_p

from tpusim.errors import Unsupported
from tpusim.pallas.tracing import jaxprs, patches
from tpusim.pallas.tracing.lowering import Site

Callback = Callable[..., Sequence[Any]]  # from NumPy arrays to NumPy arrays; it must start no JAX computation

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


def _device_count(context: mlir.LoweringRuleContext) -> int:
    axes = context.module_context.axis_context
    return int(axes.mesh.size if hasattr(axes, "mesh") else axes.num_devices)


class Callbacks:
    def __init__(self, callback_for: Callable[[Site], Callback]) -> None:
        self._callback_for = callback_for
        self._failures: list[Exception] = []  # XLA passes on only their text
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
        site = Site(primitive, parameters, context.avals_in, outputs, _traceback(context), [""] * len(inputs), unused)
        if _device_count(context) > 1:
            raise Unsupported(f"{site.place}: a kernel on several devices is not supported; the simulator has one chip")
        run = self._callback_for(site)

        def noting_failure(*arrays: Any) -> Sequence[Any]:
            try:
                return run(*arrays)
            except Exception as failure:
                self._failures.append(failure)
                raise RuntimeError(f"tpusim's failure {id(failure)}") from None

        context.set_tokens_out(context.tokens_in)  # a call that asks to be interpreted has ordered effects
        physical = context.replace(avals_in=inputs, avals_out=outputs)
        return callback.emit_python_callback(
            physical, noting_failure, None, operands, inputs, outputs, has_side_effect=True, returns_token=False
        )[0]

    def _awaited(self, execute: Callable[..., Any]) -> Callable[..., Any]:
        """Waits for a function that has callbacks, so that its calls are on record and its failure is raised here."""

        def call(executable: Any, *arguments: Any) -> Any:
            if not executable.has_host_callbacks:
                return execute(executable, *arguments)
            executable.has_unordered_effects = True  # or jit would bypass this function from the second call on
            try:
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
