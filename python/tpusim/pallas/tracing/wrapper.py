"""Runs the JAX code around the kernels on the host, and hands over each kernel call that it comes to.

An array may be unknown, in which case a `jax.ShapeDtypeStruct` stands for it and for all that is computed from it.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from tpusim.errors import InputError, Unsupported
from tpusim.pallas.tracing import jaxprs, releases
from tpusim.pallas.tracing.computed import ComputedArrays, computes
from tpusim.pallas.tracing.jaxprs import Equation, Jaxpr

# Takes a call, its operands, their names, the positions of the operands that XLA computes, and those of the outputs
# that nothing uses.
KernelRunner = Callable[[Equation, list[Any], list[str], frozenset[int], frozenset[int]], list[Any]]

# The primitives that only call a jaxpr, and the parameter that holds it.
CALLS = {
    **dict.fromkeys(("jit", "remat2", "xla_metadata_call", "compute_on"), "jaxpr"),
    **dict.fromkeys(("closed_call", "call", "eval_jaxpr", "custom_jvp_call", "custom_vjp_call"), "call_jaxpr"),
    "custom_vmap_call": "call",
    "remat_opt": "fwd_jaxpr",
}
# An equation that holds one of these is stepped through here, and not compiled for the host.
_NOT_FOR_THE_HOST = (*jaxprs.KERNEL_PRIMITIVES, "core_map", "platform_index")


def is_known(value: Any) -> bool:
    return not isinstance(value, jax.ShapeDtypeStruct)


def unknown(variable: Any) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(variable.aval.shape, variable.aval.dtype)


class Wrapper:
    def __init__(self, run_kernel: KernelRunner) -> None:
        self._run_kernel = run_kernel
        self._computed = ComputedArrays()  # since the last kernel
        self.not_timed: Counter[str] = Counter()

    def run(self, closed: Jaxpr, arguments: Sequence[Any], outer_names: Sequence[str] = ()) -> list[Any]:
        jaxpr, constants = jaxprs.opened(closed)
        values: dict[Any, Any] = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *arguments], strict=True))
        names = dict(zip(jaxpr.invars, outer_names, strict=False)) | jaxprs.argument_names(jaxpr)
        pending: list[Equation] = []  # these wait to be compiled together
        used = set(_needed(jaxpr, jaxpr.eqns))
        computed: set[Any] = set()  # by the equations of this jaxpr

        def read(variable: Any) -> Any:
            return variable.val if isinstance(variable, jaxprs.Literal) else values[variable]

        def flush(later: Sequence[Equation]) -> None:
            made = {v for eqn in pending for v in eqn.outvars}
            needed = _needed(jaxpr, later)
            inputs = {v: values[v] for eqn in pending for v in _variables(eqn.invars) if v not in made}
            outputs = [v for v in needed if v in made]
            if outputs or any(eqn.effects for eqn in pending):
                values.update(zip(outputs, jaxprs.evaluate(pending, inputs, outputs), strict=True))
            pending.clear()

        for position, eqn in enumerate(jaxpr.eqns):
            known = [is_known(values.get(v)) for v in _variables(eqn.invars)]
            is_mixed_call = eqn.primitive.name in CALLS and not all(known)
            if is_mixed_call or any(e.primitive.name in _NOT_FOR_THE_HOST for e in jaxprs.nested(eqn)):
                flush(jaxpr.eqns[position:])
                self._computed.add(values[v] for v in _variables(eqn.invars) if v in computed)
                hints = ["" if isinstance(v, jaxprs.Literal) else names.get(v, "") for v in eqn.invars]
                unused = frozenset(i for i, v in enumerate(eqn.outvars) if v not in used)
                results = self._step_into(eqn, [read(v) for v in eqn.invars], hints, unused)
                values.update(zip(eqn.outvars, results, strict=True))
                continue
            self.not_timed.update(e.primitive.name for e in jaxprs.nested(eqn) if e.primitive.name not in CALLS)
            if computes(eqn) or any(v in computed or values.get(v) in self._computed for v in _variables(eqn.invars)):
                computed.update(eqn.outvars)
            if all(known):
                pending.append(eqn)
            else:
                values.update((v, unknown(v)) for v in eqn.outvars)
        flush([])
        self._computed.add(values[v] for v in _variables(jaxpr.outvars) if v in computed)
        return [read(v) for v in jaxpr.outvars]

    def _step_into(self, eqn: Equation, operands: list[Any], names: list[str], unused: frozenset[int]) -> list[Any]:
        name = eqn.primitive.name
        if name in jaxprs.KERNEL_PRIMITIVES:
            computed = frozenset(i for i, operand in enumerate(operands) if operand in self._computed)
            self._computed = ComputedArrays()
            return self._run_kernel(eqn, operands, names, computed, unused)
        if name in CALLS:
            return self.run(eqn.params[CALLS[name]], operands, names)
        if name == "run_state":
            return self.run(jaxprs.implementation(eqn), operands)
        if name == "platform_index":
            choices = list(eqn.params["platforms"])
            return [np.int32(next(i for i, choice in enumerate(choices) if choice is None or "tpu" in choice))]
        if name == "cond":
            branches = eqn.params["branches"]
            return self.run(branches[min(max(int(_decision(eqn, operands[0])), 0), len(branches) - 1)], operands[1:])
        if name == "while":
            return self._while(eqn, operands)
        if name == "scan":
            return self._scan(eqn, operands)
        raise Unsupported(f"{jaxprs.where(eqn)}: a kernel inside {name} is not supported; run the function it is given")

    def _while(self, eqn: Equation, operands: list[Any]) -> list[Any]:
        test_fixed, body_fixed, carried = _split(operands, eqn.params["cond_nconsts"], eqn.params["body_nconsts"])
        while (going := _decision(eqn, self.run(eqn.params["cond_jaxpr"], test_fixed + carried)[0])).any():
            results = self.run(eqn.params["body_jaxpr"], body_fixed + carried)
            carried = [_where_going(going, new, old) for new, old in zip(results, carried, strict=True)]
        return carried

    def _scan(self, eqn: Equation, operands: list[Any]) -> list[Any]:
        fixed, carried, stacked = releases.scan_operands(eqn.params, operands)
        order = -1 if eqn.params["reverse"] else 1
        steps = []
        for index in range(eqn.params["length"])[::order]:
            rows = [x[index] if is_known(x) else jax.ShapeDtypeStruct(x.shape[1:], x.dtype) for x in stacked]
            results = self.run(eqn.params["jaxpr"], fixed + carried + rows)
            carried, step = results[: len(carried)], results[len(carried) :]
            steps.append(step)
        collected = eqn.outvars[len(carried) :]
        return carried + [_stacked(v, [step[i] for step in steps[::order]]) for i, v in enumerate(collected)]


def _variables(atoms: Sequence[Any]) -> list[Any]:
    return list(dict.fromkeys(atom for atom in atoms if not isinstance(atom, jaxprs.Literal)))


def _needed(jaxpr: Any, equations: Sequence[Equation]) -> list[Any]:
    """The variables that the jaxpr returns, or that these equations of it read."""
    return _variables([*jaxpr.outvars, *(v for eqn in equations for v in eqn.invars)])


def _split(items: list[Any], first: int, second: int) -> tuple[list[Any], list[Any], list[Any]]:
    return items[:first], items[first : first + second], items[first + second :]


def _stacked(variable: Any, rows: list[Any]) -> Any:
    if not all(map(is_known, rows)):
        return unknown(variable)
    return jnp.stack(rows) if rows else jnp.zeros(variable.aval.shape, variable.aval.dtype)


def _decision(eqn: Equation, value: Any) -> NDArray[Any]:
    if not is_known(value):
        raise InputError(
            f"{jaxprs.where(eqn)}: which kernels this {eqn.primitive.name} runs depends on values that a timing-only "
            "run does not have; pass arrays in place of jax.ShapeDtypeStruct"
        )
    return np.asarray(value)


def _where_going(going: NDArray[Any], new: Any, old: Any) -> Any:
    """Under vmap a loop runs until all its instances are done, and those that are keep their values."""
    if going.all() or not is_known(new):
        return new
    mask = going.reshape(going.shape + (1,) * (new.ndim - going.ndim))
    return jnp.where(mask, new, old) if is_known(old) else old
