"""Works out, on demand, which way the branches and loops go that hold no kernel."""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax._src import core
from jax._src.interpreters import partial_eval

from tpusim.pallas.tracing import jaxprs
from tpusim.pallas.tracing.jaxprs import Equation, Jaxpr, is_known
from tpusim.pallas.tracing.wrapper import is_for_the_host

Source = Callable[[], Any]  # gives a value, or None if it is not known


class Scope:
    """The values of a jaxpr's variables, as far as they follow from its constants and from `arguments`."""

    def __init__(self, closed: Jaxpr, arguments: Sequence[Source] = ()) -> None:
        self._jaxpr, constants = jaxprs.opened(closed)
        self._sources = dict(zip(self._jaxpr.invars, arguments, strict=False))
        self._sources |= zip(self._jaxpr.constvars, map(source_of, constants), strict=True)

    def sources(self, atoms: Sequence[Any]) -> list[Source]:
        return [functools.partial(self.value, atom) for atom in atoms]

    def value(self, atom: Any) -> Any:
        if isinstance(atom, jaxprs.Literal):
            return atom.val
        wanted, equations = {atom}, []
        for eqn in reversed(self._jaxpr.eqns):
            if wanted.intersection(eqn.outvars):
                if not _is_repeatable(eqn):
                    return None
                equations.append(eqn)
                wanted = wanted.difference(eqn.outvars) | {v for v in eqn.invars if not isinstance(v, jaxprs.Literal)}
        inputs = {v: self._sources[v]() if v in self._sources else None for v in wanted}
        if any(value is None for value in inputs.values()):
            return None
        if not equations:
            return inputs[atom]
        return jaxprs.compiled(equations[::-1], list(inputs), [atom])(*inputs.values())[0]

    def branch(self, eqn: Equation) -> Jaxpr | None:
        branches = eqn.params["branches"]
        if platforms := eqn.params.get("branches_platforms"):
            return next(b for b, names in zip(branches, platforms, strict=True) if names is None or "tpu" in names)
        index = self.value(eqn.invars[0])
        return None if index is None else branches[min(max(int(index), 0), len(branches) - 1)]

    def trips(self, eqn: Equation) -> int | None:
        """Runs only the part of a `while` that decides when it ends, which is often just a counter."""
        if not _is_repeatable(eqn):
            return None
        test_count, body_count = eqn.params["cond_nconsts"], eqn.params["body_nconsts"]
        test, body = eqn.params["cond_jaxpr"], eqn.params["body_jaxpr"]
        needed = _steering_inputs(test, body, test_count, body_count)
        values = [self.value(atom) if is_needed else None for atom, is_needed in zip(eqn.invars, needed, strict=True)]
        if any(value is None for value in itertools.compress(values, needed)):
            return None
        first = test_count + body_count

        def outputs(closed: Jaxpr, fixed: list[Any], carried: list[Any], wanted: list[bool]) -> list[Any]:
            jaxpr, constants = jaxprs.opened(closed)
            jaxpr, used = partial_eval.dce_jaxpr(jaxpr, wanted)
            results = iter(core.eval_jaxpr(jaxpr, constants, *itertools.compress(fixed + carried, used)))
            return [next(results) if is_wanted else None for is_wanted in wanted]

        trips, _ = jax.lax.while_loop(
            lambda state: jnp.any(outputs(test, values[:test_count], state[1], [True])[0]),
            lambda state: (state[0] + 1, outputs(body, values[test_count:first], state[1], needed[first:])),
            (0, values[first:]),
        )
        return int(trips)


def _steering_inputs(test: Jaxpr, body: Jaxpr, test_count: int, body_count: int) -> list[bool]:
    """For each operand of a `while`, whether its test depends on it in any trip."""
    _, by_test = partial_eval.dce_jaxpr(jaxprs.opened(test)[0], [True])
    carried = list(by_test[test_count:])
    while True:
        _, by_body = partial_eval.dce_jaxpr(jaxprs.opened(body)[0], carried)
        grown = list(map(operator.or_, carried, by_body[body_count:]))
        if grown == carried:
            return [*by_test[:test_count], *by_body[:body_count], *carried]
        carried = grown


def source_of(value: Any) -> Source:
    return lambda: value if is_known(value) else None


def _is_repeatable(eqn: Equation) -> bool:
    return not eqn.effects and is_for_the_host(eqn)
