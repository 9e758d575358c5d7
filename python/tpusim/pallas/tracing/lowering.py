"""Has JAX lower one kernel call for a TPU, and takes the Mosaic module that it would hand to the TPU's compiler."""

import dataclasses
import re
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
from jax._src import config, core
from jax._src.interpreters import mlir
from jax._src.lib import tpu
from jax._src.lib.mlir import passmanager
from jax._src.pallas.mosaic import lowering
from jax.experimental import mosaic as mosaic_api

from tpusim._run import warn
from tpusim.errors import CompilerWarning, InputError, Unsupported
from tpusim.pallas.tracing import jaxprs, patches
from tpusim.pallas.tracing.device import Device
from tpusim.pallas.tracing.region import Region
from tpusim.pallas.tracing.unsharded import outside_any_mesh
from tpusim.pallas.translate import mosaic
from tpusim.pallas.translate.kernel import Lowered
from tpusim.pallas.translate.mosaic import Place

# The TPU compiler also begins by simplifying, which removes loops and branches that would be charged for here.
# One pattern is left out: it moves a product to the sum that uses it, off its line and out of the source's order.
_KEPT_APART = ",".join(f"mlir::tpu::CanonicalizeAddOfMatmul<mlir::arith::{op}>" for op in ("AddFOp", "AddIOp"))
_SIMPLIFY = f"canonicalize{{disable-patterns={_KEPT_APART}}}"
_PASSES = f"builtin.module({_SIMPLIFY}, cse, {_SIMPLIFY})"
_ONE_AT_A_TIME = threading.RLock()


@dataclasses.dataclass(frozen=True)
class Site:
    """A kernel call, as it stands in a jaxpr."""

    primitive: core.Primitive
    parameters: Mapping[str, Any]
    inputs: Sequence[Any]  # abstract values
    outputs: Sequence[Any]
    traceback: Any
    operand_names: Sequence[str]  # empty where the calling function has none
    unused_outputs: frozenset[int]
    region: Region
    computed_inputs: frozenset[int] = frozenset()  # where the calling function is in view

    @property
    def kernel(self) -> Any:
        return self.parameters["jaxpr"] if "jaxpr" in self.parameters else self.parameters["jaxprs"][0]

    @property
    def place(self) -> Place | None:
        """A `pallas_call` that is itself the function to run has no line, so its kernel's stands in."""
        defined = re.search(r" at (.+):(\d+)$", self.kernel.debug_info.func_src_info)
        return jaxprs.place_of(self.traceback) or (Place(defined[1], int(defined[2])) if defined else None)


class _Taken(BaseException):
    """Ends JAX's lowering once it has made the module. No handler of JAX's takes it for an error."""

    def __init__(self, call: Lowered) -> None:
        self.call = call


class _Everything:
    def __contains__(self, _: object) -> bool:
        return True


def _module_text(module: Any) -> str:
    with module.context:
        passmanager.PassManager.parse(_PASSES).run(module.operation)
        return str(module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True, use_local_scope=True))


def _stored_type(text: str) -> mosaic.Type:
    parsed = mosaic.parse_type(text)
    return parsed._replace(dtype=parsed.dtype.removeprefix("u"))


def _given(compiler_params: Any) -> dict[str, Any]:
    """The compiler parameters that differ from their defaults."""
    if compiler_params is None:
        return {}
    defaults = vars(type(compiler_params)())
    return {name: value for name, value in vars(compiler_params).items() if value != defaults[name]}


def _check_collective_id(site: Site, settings: Mapping[str, Any]) -> None:
    """As JAX does later in its lowering. An id that is not needed does no harm here, so the kernel still runs."""
    _, has_barrier = tpu.private_has_communication(settings["module"].operation)
    is_assigned = jax.config.values.get("jax_pallas_auto_assign_collective_ids") in ("yes", "override")
    is_given = any(settings.get(key) is not None for key in ("collective_id", "collective_id_tag"))
    if has_barrier and not (is_given or is_assigned):
        raise InputError(
            f"{site.place}: JAX refuses get_barrier_semaphore() without a collective_id; "
            "pass compiler_params=pltpu.CompilerParams(collective_id=0)"
        )
    if is_given and not (has_barrier or settings["allow_collective_id_without_custom_barrier"]):
        message = "on a TPU, JAX refuses a collective_id without get_barrier_semaphore(); leave it out"
        warn(f"{site.place}: {message}", CompilerWarning)


def _lowered(site: Site, context: Any, operands: Sequence[Any], settings: Mapping[str, Any]) -> Lowered:
    if (len(operands), len(settings["out_type"])) != (len(site.inputs), len(site.outputs)):
        raise Unsupported(f"{site.place}: this {site.primitive.name} does not lower to one TensorCore kernel")
    _check_collective_id(site, settings)
    results = (mlir.aval_to_ir_type(context.module_context, aval) for aval in settings["out_type"])
    return Lowered(
        name=site.parameters.get("name") or site.kernel.debug_info.func_name,
        module=_module_text(settings["module"]),
        inputs=[_stored_type(str(operand.type)) for operand in operands],
        outputs=[_stored_type(str(result)) for result in results],
        aliases={output: operand for operand, output in settings["input_output_aliases"]},
        unused_outputs=site.unused_outputs,
        computed_inputs=site.computed_inputs,
        argument_names=site.kernel.debug_info.arg_names or (),
        operand_names=site.operand_names,
        vmem_limit_bytes=settings["vmem_limit_bytes"],
        compiler_params=_given(site.parameters["compiler_params"]),
        place=site.place,
    )


def _line_being_lowered(error: BaseException) -> Place | None:
    """That of the innermost equation that JAX was at when it raised the error."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    equations = (frame.f_locals.get("eqn") for frame in reversed(frames) if frame.f_code.co_name == "jaxpr_subcomp")
    return next(filter(None, (jaxprs.place_of(eqn.source_info.traceback) for eqn in equations if eqn)), None)


def refusal(device: Device, site: Site, error: Exception) -> InputError:
    """Our error for one that JAX raised in `lower`."""
    place = _line_being_lowered(error) or site.place
    if unknown := re.match(r"Unimplemented primitive.*?: (\w+)", str(error)):
        return Unsupported(f"{place}: {unknown[1]} is not supported in a TPU kernel, by JAX itself")
    kind = Unsupported if isinstance(error, NotImplementedError) else InputError
    return kind(f"{place}: JAX refuses this kernel for {device.kind}: {error}")


def _on_its_mesh(site: Site, call: Callable[..., Any]) -> Callable[..., Any]:
    """Only under shard_map does JAX know the axes that a kernel names. Each chip's operands are whole to it."""
    mesh = site.region.abstract_mesh
    if mesh is None:
        return call
    if automatic := [axis for axis in mesh.axis_names if axis not in mesh.manual_axes]:
        raise InputError(
            f"{site.place}: JAX cannot partition a kernel by itself along the mesh's axis {automatic[0]!r}; "
            "put the call under a shard_map over all the axes"
        )
    unmapped = mesh.update_axis_types(dict.fromkeys(mesh.axis_names, jax.sharding.AxisType.Auto))
    # JAX would drop a shard_map without results, such as that of a kernel which is only a barrier.
    return jax.shard_map(
        lambda *xs: (call(*xs), 0), mesh=unmapped, in_specs=jax.P(), out_specs=jax.P(), check_vma=False
    )


def lower(device: Device, site: Site) -> Lowered:
    """Lowers the call by itself, even if it asks to be interpreted. JAX's errors pass unchanged."""
    key = "jaxpr" if "jaxpr" in site.parameters else "jaxprs"
    parameters = {**site.parameters, key: jaxprs.with_places(site.parameters[key], site.traceback), "interpret": False}
    alone = jax.jit(_on_its_mesh(site, lambda *xs: jaxprs.bind(site.primitive, parameters, xs, site.traceback)))
    specs = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in site.inputs]

    def take(context: Any, *operands: Any, **settings: Any) -> None:
        raise _Taken(_lowered(site, context, operands, settings))

    try:
        with (
            _ONE_AT_A_TIME,
            device.present(),
            outside_any_mesh(),
            patches.attribute(mosaic_api, "lower_module_to_custom_call", take),
            # JAX would lower each primitive once, and every later use would then name the line of the first.
            patches.attribute(lowering, "_uncacheable_primitives", _Everything()),
            config.include_full_tracebacks_in_locations(False),
            config.traceback_filtering("off"),
        ):
            alone.trace(*specs).lower(lowering_platforms=("tpu",))
    except _Taken as taken:
        return taken.call
    raise Unsupported(f"{site.place}: this {site.primitive.name} does not lower to a TPU kernel")
