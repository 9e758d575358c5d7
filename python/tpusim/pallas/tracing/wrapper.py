"""Runs the JAX code around the kernels on the host, and hands over each kernel call that it comes to.

An array may be unknown, in which case a `jax.ShapeDtypeStruct` stands for it and for all that is computed from it.
Under `shard_map` the chips go through the code side by side, and a `PerChip` holds the arrays that differ between them.
"""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from tpusim.errors import InputError, Unsupported
from tpusim.pallas.mesh.chips import by_result, each, on, on_each, only_on
from tpusim.pallas.mesh.collectives import COLLECTIVES
from tpusim.pallas.tracing import jaxprs, releases
from tpusim.pallas.tracing.computed import ComputedArrays, computes
from tpusim.pallas.tracing.jaxprs import Equation, Jaxpr, is_known, unknown
from tpusim.pallas.tracing.region import Region


class Launch(NamedTuple):
    """A kernel call that the wrapper has come to."""

    eqn: Equation
    operands: list[Any]
    names: list[str]  # of the operands
    computed: frozenset[int]  # the positions of the operands that XLA computes
    unused: frozenset[int]  # those of the outputs that nothing uses
    region: Region


KernelRunner = Callable[[Launch], list[Any]]

# The primitives that only call a jaxpr, and the parameter that holds it.
CALLS = {
    **dict.fromkeys(("jit", "remat2", "xla_metadata_call", "compute_on"), "jaxpr"),
    **dict.fromkeys(("closed_call", "call", "eval_jaxpr", "custom_jvp_call", "custom_vjp_call"), "call_jaxpr"),
    "custom_vmap_call": "call",
    "remat_opt": "fwd_jaxpr",
}
# An equation that holds one of these is stepped through here, and not compiled for the host.
_NOT_FOR_THE_HOST = {*jaxprs.KERNEL_PRIMITIVES, "core_map", "platform_index", "shard_map", "axis_index", *COLLECTIVES}


def is_for_the_host(eqn: Equation) -> bool:
    return not any(inner.primitive.name in _NOT_FOR_THE_HOST for inner in jaxprs.nested(eqn))


class Wrapper:
    def __init__(self, run_kernel: KernelRunner) -> None:
        self._run_kernel = run_kernel
        self._computed = ComputedArrays()  # since the last kernel
        self._region = Region()
        self._compiled = functools.cache(jaxprs.compiled)  # a loop comes back to the same equations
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
                function = self._compiled(tuple(pending), tuple(inputs), tuple(outputs))
                values.update(zip(outputs, on_each(function, list(inputs.values())), strict=True))
            pending.clear()

        for position, eqn in enumerate(jaxpr.eqns):
            known = [is_known(values.get(v)) for v in _variables(eqn.invars)]
            is_mixed_call = eqn.primitive.name in CALLS and not all(known)
            if is_mixed_call or not is_for_the_host(eqn):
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
            return self._run_kernel(Launch(eqn, operands, names, computed, unused, self._region))
        if name in CALLS:
            return self.run(eqn.params[CALLS[name]], operands, names)
        if name == "run_state":
            return self.run(jaxprs.implementation(eqn), operands)
        if name == "platform_index":
            choices = list(eqn.params["platforms"])
            return [np.int32(next(i for i, choice in enumerate(choices) if choice is None or "tpu" in choice))]
        if name == "shard_map":
            return self._shard_map(eqn, operands, names)
        if name == "axis_index":
            return [self._region.axis_index(eqn)]
        if name in COLLECTIVES:
            self.not_timed[name] += 1
            return [self._region.collective(eqn, operands)]
        if name == "cond":
            return self._cond(eqn, operands)
        if name == "while":
            return self._while(eqn, operands)
        if name == "scan":
            return self._scan(eqn, operands)
        raise Unsupported(f"{jaxprs.where(eqn)}: a kernel inside {name} is not supported; run the function it is given")

    def _run_in(self, region: Region, closed: Jaxpr, arguments: Sequence[Any], names: Sequence[str] = ()) -> list[Any]:
        around, self._region = self._region, region
        try:
            return self.run(closed, arguments, names)
        finally:
            self._region = around

    def _run_on(self, chips: Sequence[int], closed: Jaxpr, arguments: Sequence[Any]) -> dict[int, list[Any]]:
        """Each of these chips' results."""
        if len(chips) < len(self._region.chips):
            arguments = self._keeping_marks(arguments, [only_on(chips, x) for x in arguments])
        results = self._run_in(self._region.only(chips), closed, arguments)
        return {chip: [on(chip, x) for x in results] for chip in chips}

    def _keeping_marks(self, before: Sequence[Any], after: list[Any]) -> list[Any]:
        """A part or a joining of arrays that XLA computes is computed too."""
        self._computed.add(new for old, new in zip(before, after, strict=True) if old in self._computed)
        return after

    def _shard_map(self, eqn: Equation, operands: list[Any], names: list[str]) -> list[Any]:
        inner = self._region.inside(eqn)
        shards = self._keeping_marks(operands, inner.split(eqn, operands))
        results = self._run_in(inner, eqn.params["jaxpr"], shards, names)
        return self._keeping_marks(results, inner.join(eqn, results))

    def _cond(self, eqn: Equation, operands: list[Any]) -> list[Any]:
        branches, takers = eqn.params["branches"], dict[int, list[int]]()
        for chip in self._region.chips:
            index = int(_decision(eqn, on(chip, operands[0])))
            takers.setdefault(min(max(index, 0), len(branches) - 1), []).append(chip)
        results: dict[int, list[Any]] = {}
        for index, chips in takers.items():
            results |= self._run_on(chips, branches[index], operands[1:])
        return by_result(results)

    def _while(self, eqn: Equation, operands: list[Any]) -> list[Any]:
        test_fixed, body_fixed, carried = _split(operands, eqn.params["cond_nconsts"], eqn.params["body_nconsts"])
        chips = list(self._region.chips)  # that are still in the loop
        states = {chip: [on(chip, x) for x in carried] for chip in chips}
        while True:
            tests = self._run_on(chips, eqn.params["cond_jaxpr"], test_fixed + by_result(states))
            going = {chip: _decision(eqn, test) for chip, (test,) in tests.items()}
            if not (chips := [chip for chip in chips if going[chip].any()]):
                return by_result(states)
            for chip, results in self._run_on(chips, eqn.params["body_jaxpr"], body_fixed + by_result(states)).items():
                states[chip] = [_where_going(going[chip], *pair) for pair in zip(results, states[chip], strict=True)]

    def _scan(self, eqn: Equation, operands: list[Any]) -> list[Any]:
        fixed, carried, stacked = releases.scan_operands(eqn.params, operands)
        order = -1 if eqn.params["reverse"] else 1
        steps = []
        for index in range(eqn.params["length"])[::order]:
            rows = [each(functools.partial(_row, index), x) for x in stacked]
            results = self.run(eqn.params["jaxpr"], fixed + carried + rows)
            carried, step = results[: len(carried)], results[len(carried) :]
            steps.append(step)
        collected = eqn.outvars[len(carried) :]
        columns = ([step[i] for step in steps[::order]] for i in range(len(collected)))
        return carried + [
            each(functools.partial(_stacked, v), *rows) for v, rows in zip(collected, columns, strict=True)
        ]


def _variables(atoms: Sequence[Any]) -> list[Any]:
    return list(dict.fromkeys(atom for atom in atoms if not isinstance(atom, jaxprs.Literal)))


def _needed(jaxpr: Any, equations: Sequence[Equation]) -> list[Any]:
    """The variables that the jaxpr returns, or that these equations of it read."""
    return _variables([*jaxpr.outvars, *(v for eqn in equations for v in eqn.invars)])


def _split(items: list[Any], first: int, second: int) -> tuple[list[Any], list[Any], list[Any]]:
    return items[:first], items[first : first + second], items[first + second :]


def _row(index: int, stack: Any) -> Any:
    return stack[index] if is_known(stack) else jax.ShapeDtypeStruct(stack.shape[1:], stack.dtype)


def _stacked(variable: Any, *rows: Any) -> Any:
    if not all(map(is_known, rows)):
        return unknown(variable)
    return jnp.stack(rows) if rows else jnp.zeros(variable.aval.shape, variable.aval.dtype)


def _decision(eqn: Equation, value: Any) -> NDArray[Any]:
    if not is_known(value):
        raise InputError(
            f"{jaxprs.where(eqn)}: which kernels or collectives this {eqn.primitive.name} runs depends on values that "
            "a timing-only run does not have; pass arrays in place of jax.ShapeDtypeStruct"
        )
    return np.asarray(value)


def _where_going(going: NDArray[Any], new: Any, old: Any) -> Any:
    """Under vmap a loop runs until all its instances are done, and those that are keep their values."""
    if going.all() or not is_known(new):
        return new
    mask = going.reshape(going.shape + (1,) * (new.ndim - going.ndim))
    return jnp.where(mask, new, old) if is_known(old) else old
