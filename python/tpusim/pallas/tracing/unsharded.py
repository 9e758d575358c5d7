"""Takes the meshes out of a jaxpr's types, so that any part of it runs on one host device, for one chip at a time.

`shard_map`, the collectives and the kernel calls stay as they are. They are stepped through, and never compiled.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax._src import core, sharding_impls
from jax._src import mesh as meshes
from jax._src.lax import lax

from tpusim.pallas.mesh.chips import is_key
from tpusim.pallas.tracing import jaxprs
from tpusim.pallas.tracing.jaxprs import Equation, Jaxpr

# These change only where an array is, or what its type says of that.
_PLACING = {"sharding_constraint", "reshard", "mesh_cast", "pvary", "preduced", "reduced_vary_cast"}
_PLACING |= {"vary_unreduced_cast", "vary_unreduced_cast_p"}
_DONE = ("all_gather", "psum", "reduce_scatter", "all_to_all", "ppermute")
_IDENTITIES = {*_PLACING, *(f"{collective}_done" for collective in _DONE)}


@contextlib.contextmanager
def outside_any_mesh() -> Iterator[None]:
    with (
        meshes.use_abstract_mesh(meshes.empty_abstract_mesh),
        sharding_impls._internal_use_concrete_mesh(meshes.empty_concrete_mesh),
    ):
        yield


def on_one_device(value: Any) -> Any:
    """By way of NumPy, as `device_put` would leave the mesh in the array's type."""
    if not isinstance(value, jax.Array) or not (value.committed or isinstance(value.sharding, jax.NamedSharding)):
        return value
    array = np.asarray(jax.random.key_data(value) if is_key(value) else value)
    with outside_any_mesh():
        moved = jnp.asarray(array)
        return jax.random.wrap_key_data(moved, impl=jax.random.key_impl(value)) if is_key(value) else moved


def unsharded(jaxpr: Jaxpr) -> Jaxpr:
    inner, _ = jaxprs.opened(jaxpr)
    is_sharded = any(map(_has_mesh, [*inner.invars, *inner.constvars])) or any(map(_uses_mesh, jaxprs.walk(inner)))
    return _Rewriter().value(jaxpr) if is_sharded else jaxpr


def _has_mesh(variable: Any) -> bool:
    return isinstance(variable.aval, core.ShapedArray) and not variable.aval.sharding.mesh.empty


def _uses_mesh(eqn: Equation) -> bool:
    return eqn.primitive.name in ("shard_map", "device_put", *_PLACING) or any(map(_has_mesh, eqn.outvars))


def _plain(aval: Any) -> Any:
    aval = getattr(aval, "inner_aval", aval) if type(aval).__name__ == "AbstractFuture" else aval
    if not isinstance(aval, core.ShapedArray):
        return aval
    with outside_any_mesh():
        return core.ShapedArray(aval.shape, aval.dtype, aval.weak_type, memory_space=aval.memory_space)


class _Rewriter:
    def __init__(self) -> None:
        self._done: dict[Any, Any] = {}  # variables and jaxprs; what was shared stays so
        self._axes: list[tuple[Any, int]] = []  # of the shard_maps around the equation at hand

    def value(self, value: Any) -> Any:
        """Any parameter of an equation."""
        if isinstance(value, tuple) and (type(value) is tuple or hasattr(value, "_make")):
            return getattr(value, "_make", tuple)(map(self.value, value))
        if isinstance(value, core.Jaxpr) or type(value).__name__ == "ClosedJaxpr":
            if value not in self._done:
                self._done[value] = self._jaxpr(value)
            return self._done[value]
        if isinstance(value, core.AbstractValue):
            return _plain(value)
        return None if isinstance(value, jax.sharding.Sharding) else value

    def _jaxpr(self, closed: Jaxpr) -> Jaxpr:
        jaxpr, constants = jaxprs.opened(closed)
        variables = {key: list(map(self._atom, getattr(jaxpr, key))) for key in ("constvars", "invars", "outvars")}
        rewritten = jaxpr.replace(eqns=list(map(self._equation, jaxpr.eqns)), debug_info=jaxpr.debug_info, **variables)
        if not hasattr(closed, "consts"):
            return rewritten
        return closed.replace(jaxpr=rewritten, consts=list(map(on_one_device, constants)))

    def _atom(self, atom: Any) -> Any:
        if isinstance(atom, jaxprs.Literal):
            return jaxprs.Literal(on_one_device(atom.val), _plain(atom.aval))
        if atom not in self._done:
            self._done[atom] = type(atom)(_plain(atom.aval))
        return self._done[atom]

    def _equation(self, eqn: Equation) -> Equation:
        with eqn.ctx.manager, outside_any_mesh():
            context = core.JaxprEqnContext()
        inputs, outputs = (list(map(self._atom, atoms)) for atoms in (eqn.invars, eqn.outvars))
        rewritten: Equation = eqn.replace(invars=inputs, outvars=outputs, ctx=context, **self._changes(eqn))
        return rewritten

    def _changes(self, eqn: Equation) -> dict[str, Any]:
        name = eqn.primitive.name
        if name in jaxprs.KERNEL_PRIMITIVES:
            return {}
        if name in _IDENTITIES:
            return {"primitive": lax.copy_p, "params": {}, "effects": core.no_effects}
        if name == "run_state":  # it can be expanded only while its types are whole
            with eqn.ctx.manager, core.extend_axis_env_nd(self._axes):
                body = jaxprs.implementation(eqn)
            return {"primitive": core.closed_call_p, "params": {"call_jaxpr": self.value(body)}}
        around = self._axes
        if name == "shard_map":
            self._axes = list(eqn.params["mesh"].shape.items())
        parameters = {key: self.value(value) for key, value in eqn.params.items()}
        self._axes = around
        if name == "jit":
            for key in ("in_shardings", "out_shardings"):
                parameters[key] = (sharding_impls.UNSPECIFIED,) * len(parameters[key])
            parameters["ctx_mesh"] = meshes.empty_concrete_mesh
        return {"params": parameters}
