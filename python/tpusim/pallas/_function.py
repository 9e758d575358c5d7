"""Evaluates a function of the user's, and hands each kernel call that it makes to a simulator."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tpusim import _arrays
from tpusim.errors import Error, InputError, Unsupported
from tpusim.pallas._calls import Call
from tpusim.pallas._target import Target
from tpusim.pallas.mesh.chips import Mesh, each, per_chip
from tpusim.pallas.tracing import jaxprs, lowering
from tpusim.pallas.tracing.jaxprs import is_known, unknown
from tpusim.pallas.tracing.unsharded import on_one_device, outside_any_mesh, unsharded
from tpusim.pallas.tracing.wrapper import Launch
from tpusim.pallas.xla.program import CountingWrapper, Program

Simulator = Callable[[Call], Mapping[str, Any]]  # returns the outputs by name, or none if it only timed the call


class _Evaluation:
    def __init__(self, target: Target, simulate: Simulator) -> None:
        self._target = target
        self._simulate = simulate
        self.translated: dict[jaxprs.Equation, Call] = {}

    def _translate(self, launch: Launch) -> Call:
        eqn, _, names, computed, unused, region = launch
        inputs, results = ([v.aval for v in variables] for variables in (eqn.invars, eqn.outvars))
        traceback = eqn.source_info.traceback
        site = lowering.Site(eqn.primitive, eqn.params, inputs, results, traceback, names, unused, region, computed)
        try:
            lowered = lowering.lower(self._target.device, site)
        except Error:
            raise
        except Exception as error:
            raise lowering.refusal(self._target.device, site, error) from error
        return Call.of(lowered, self._target, region.mesh)

    def run_kernel(self, launch: Launch) -> list[Any]:
        eqn, chips = launch.eqn, launch.region.chips
        if eqn not in self.translated:
            self.translated[eqn] = self._translate(launch)
        call = self.translated[eqn].given(launch.operands)
        if missing := sorted(call.kernel.tables - set(call.tensors)):
            raise InputError(
                f"{jaxprs.where(eqn)}: the time of {call.kernel.name} depends on the values of {', '.join(missing)}; "
                "pass arrays in place of jax.ShapeDtypeStruct for what they are computed from, and no timing_only if "
                "another kernel computes them"
            )
        if call.kernel.uses_mesh and len(chips) < call.mesh.size:
            raise Unsupported(
                f"{jaxprs.where(eqn)}: {call.kernel.name} uses the mesh, and is not supported in a branch or loop "
                "that only some chips take; call it on all of them, with pl.when inside"
            )
        outputs = self._simulate(call)

        def result(name: str, declared: jax.ShapeDtypeStruct) -> Any:
            if name not in outputs:
                return declared
            shards = call.shards_of(outputs[name], declared)
            return each(jnp.asarray, per_chip({chip: shards[chip] for chip in chips}))

        return list(map(result, call.kernel.outputs, map(unknown, eqn.outvars)))


def _is_operand(leaf: Any) -> bool:
    return _arrays.is_array(leaf) or not is_known(leaf)


def evaluate(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], target: Target, simulate: Simulator
) -> tuple[Any, Program]:
    """Returns the function's result, and what XLA would run around the kernels. Only arrays are traced."""
    leaves, structure = jax.tree.flatten((tuple(args), dict(kwargs)))
    if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
        raise InputError("the arguments are being traced; put jit, vmap and grad inside the function that is run")

    def of_operands(*traced: Any) -> Any:
        rest = iter(traced)
        positional, named = jax.tree.unflatten(structure, [next(rest) if _is_operand(x) else x for x in leaves])
        return function(*positional, **named)

    operands = [_arrays.to_numpy(x) if hasattr(x, "detach") else x for x in leaves if _is_operand(x)]
    operands = [jnp.asarray(x) if is_known(x) else x for x in operands]
    jaxpr, result = jaxprs.trace(target.device, of_operands, operands)
    with target.device.present():
        jaxpr, operands = unsharded(jaxpr), list(map(on_one_device, operands))
    for eqn in jaxprs.walk(jaxpr):
        if eqn.primitive.name == "shard_map":
            target.check_holds(Mesh.of(eqn.params["mesh"]), jaxprs.where(eqn))

    evaluation = _Evaluation(target, simulate)
    wrapper = CountingWrapper(evaluation.run_kernel)
    with target.device.present(), outside_any_mesh():
        outputs = [jnp.asarray(x) if is_known(x) else x for x in wrapper.run(jaxpr, operands)]
    return jax.tree.unflatten(result, outputs), Program(jaxpr, operands, wrapper.runs, wrapper.not_timed)
