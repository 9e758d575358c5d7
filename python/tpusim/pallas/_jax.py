"""Everything that needs JAX's private interfaces: posing as a TPU, and reading jaxprs and Mosaic modules."""

import base64
import contextlib
import dataclasses
import inspect
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax._src import config, core, dtypes, source_info_util, xla_bridge
from jax._src.interpreters import mlir
from jax._src.lib import tpu
from jax._src.lib.mlir import ir, passmanager
from jax._src.pallas.mosaic import lowering
from jax._src.state import discharge
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

from tpusim.errors import InputError, Unsupported
from tpusim.pallas.translate import mosaic
from tpusim.pallas.translate.kernel import Lowered
from tpusim.pallas.translate.mosaic import Place

TESTED_VERSIONS = ("0.10",)
KERNEL_PRIMITIVES = ("pallas_call", "mpmd_map")

ClosedJaxpr = core.ClosedJaxpr
Equation = core.JaxprEqn
Literal = core.Literal

# The TPU compiler also begins by simplifying, which removes loops and branches that would be charged for here.
# One pattern is left out: it moves a product to the sum that uses it, off its line and out of the source's order.
_KEPT_APART = ",".join(f"mlir::tpu::CanonicalizeAddOfMatmul<mlir::arith::{op}>" for op in ("AddFOp", "AddIOp"))
_SIMPLIFY = f"canonicalize{{disable-patterns={_KEPT_APART}}}"
_PASSES = f"builtin.module(mosaic-serde{{serialize=false}}, {_SIMPLIFY}, cse, {_SIMPLIFY})"
_HERE = Path(__file__).parent
_ABSENT = object()
_ONE_AT_A_TIME = threading.RLock()


def _store(ref: Any, idx: Any, val: Any, *, mask: Any = None) -> None:
    pltpu.store(ref.at[... if idx is None else idx], val, mask=mask)


def _load(ref: Any, idx: Any) -> Any:
    return ref[... if idx is None else idx]


def _repeat(x: Any, repeats: int, axis: int) -> Any:
    return jnp.concatenate([x] * repeats, axis)


def _older_names() -> list[tuple[Any, str, Any]]:
    """What JAX has since dropped, and PyTorch/XLA's kernels still use."""
    names = [
        (pl, "load", _load),
        (pl, "store", _store),
        (pltpu, "repeat", _repeat),
        (pltpu, "ANY", pl.ANY),
        (pltpu.MemorySpace, "ANY", pl.ANY),
        (pltpu, "TPUMemorySpace", pltpu.MemorySpace),
        (pltpu, "TPUCompilerParams", pltpu.CompilerParams),
        (dtypes, "bit_width", dtypes.itemsize_bits),
    ]
    return [(owner, name, value) for owner, name, value in names if name not in vars(owner)]


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if before is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, before)


def prepare() -> None:
    if ".".join(jax.__version__.split(".")[:2]) not in TESTED_VERSIONS:
        tested = ", ".join(TESTED_VERSIONS)
        warnings.warn(f"tpusim is tested with JAX {tested}, not {jax.__version__}; importing may fail", stacklevel=4)
    if not jax.config.jax_platforms and not xla_bridge.backends_are_initialized():
        # Left to itself, JAX would search for a TPU.
        jax.config.update("jax_platforms", "cpu")


@dataclasses.dataclass(eq=False)
class _StandIn:
    """What `jax.devices()` gives during a call."""

    device_kind: str
    num_cores: int
    platform: str = "tpu"
    id: int = 0

    def __hash__(self) -> int:
        # JAX hashes a device before it places anything there.
        frames = source_info_util.user_frames(source_info_util.current().traceback)
        caller = next(Place(f.file_name, f.start_line) for f in frames if f.file_name != __file__)
        raise Unsupported(
            f"{caller}: jax.devices() names the simulated chip, which holds no arrays; place them with "
            "jax.local_devices(), or outside the function"
        )


@dataclasses.dataclass(frozen=True)
class Device:
    """The TPU that JAX is told it has."""

    kind: str
    cores: int

    @contextlib.contextmanager
    def present(self) -> Iterator[None]:
        device = _StandIn(self.kind, self.cores)
        real_devices = jax.devices

        def devices(backend: str | None = None) -> list[Any]:
            return [device] if backend in (None, "tpu") else real_devices(backend)

        # Pallas asks the abstract mesh, but kernels' tables of tuned block sizes ask jax.devices().
        described = {"device_kind": self.kind, "num_cores": self.cores, "platform": "tpu"}
        fields = inspect.signature(jax.sharding.AbstractDevice).parameters
        abstract = jax.sharding.AbstractDevice(**{field: described[field] for field in fields})  # type: ignore[arg-type]
        with _ONE_AT_A_TIME, contextlib.ExitStack() as stack:
            stack.enter_context(
                jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), (), abstract_device=abstract))
            )
            for change in [(jax, "devices", devices), (jax, "default_backend", lambda: "tpu"), *_older_names()]:
                stack.enter_context(_replaced(*change))
            yield


def trace(device: Device, function: Callable[..., Any], arguments: Sequence[Any]) -> tuple[ClosedJaxpr, Any]:
    """The function's jaxpr, free of mutable references, and the structure of its result."""
    with device.present():
        jaxpr, result = jax.make_jaxpr(function, return_shape=True)(*arguments)
        return _without_references(jaxpr), jax.tree.structure(result)


def _without_references(closed: ClosedJaxpr) -> ClosedJaxpr:
    """Turns `core_map`, which works on references, into a kernel call that takes and returns arrays."""
    if not any(eqn.primitive.name in ("core_map", "run_state", "new_ref") for eqn in _walk(closed.jaxpr)):
        return closed
    return discharge.discharge_state(closed)


def _walk(jaxpr: core.Jaxpr) -> Iterator[Equation]:
    for eqn in jaxpr.eqns:
        yield from nested(eqn)


def nested(eqn: Equation) -> Iterator[Equation]:
    """The equation and all those inside it, short of the bodies of kernels."""
    yield eqn
    if eqn.primitive.name not in KERNEL_PRIMITIVES:
        for inner in core.jaxprs_in_params(eqn.params):
            yield from _walk(inner)


def argument_names(jaxpr: core.Jaxpr) -> dict[Any, str]:
    pairs = zip(jaxpr.invars, jaxpr.debug_info.arg_names or (), strict=False)
    return {variable: name for variable, name in pairs if name.isidentifier()}


def closed(jaxpr: Any) -> ClosedJaxpr:
    return jaxpr if isinstance(jaxpr, ClosedJaxpr) else ClosedJaxpr(jaxpr, ())


def place_of(eqn: Equation) -> Place | None:
    frame = source_info_util.user_frame(eqn.source_info.traceback)
    return Place(frame.file_name, frame.start_line) if frame and Path(frame.file_name).parent != _HERE else None


def where(eqn: Equation) -> str:
    return str(place_of(eqn) or "the function")


def _place_of_call(call: Equation, kernel: core.Jaxpr) -> Place | None:
    """A `pallas_call` that is itself the function to run has no line, so its kernel's stands in."""
    defined = re.search(r" at (.+):(\d+)$", kernel.debug_info.func_src_info)
    return place_of(call) or (Place(defined[1], int(defined[2])) if defined else None)


def _as_function(equations: Sequence[Equation], inputs: Sequence[Any], outputs: Sequence[Any]) -> Callable[..., Any]:
    def function(*arguments: Any) -> list[Any]:
        known = dict(zip(inputs, arguments, strict=True))
        for eqn in equations:
            operands = [v.val if isinstance(v, Literal) else known[v] for v in eqn.invars]
            results = _bind(eqn, operands)
            known.update(zip(eqn.outvars, results, strict=True))
        return [known[v] for v in outputs]

    return function


def _bind(eqn: Equation, operands: Sequence[Any], **changes: Any) -> list[Any]:
    parameters = eqn.primitive.get_bind_params({**eqn.params, **changes})
    with source_info_util.user_context(eqn.source_info.traceback):
        results = eqn.primitive.bind(*operands, **parameters)
    return list(results) if eqn.primitive.multiple_results else [results]


def evaluate(equations: Sequence[Equation], inputs: dict[Any, Any], outputs: Sequence[Any]) -> list[Any]:
    """Runs equations on the host. Compiling them together is far quicker than one by one."""
    return list(jax.jit(_as_function(equations, list(inputs), outputs))(*inputs.values()))


def _with_places(value: Any, outer: Any) -> Any:
    """Gives the equations inside library functions such as jnp.where, which have no line, that of their caller."""
    if isinstance(value, ClosedJaxpr):
        return value.replace(jaxpr=_with_places(value.jaxpr, outer))
    if type(value) is tuple:
        return tuple(_with_places(item, outer) for item in value)
    if not isinstance(value, core.Jaxpr):
        return value
    equations = []
    for eqn in value.eqns:
        info = eqn.source_info if place_of(eqn) else eqn.source_info.replace(traceback=outer.traceback)
        parameters = {key: _with_places(item, info) for key, item in eqn.params.items()}
        equations.append(eqn.replace(source_info=info, params=parameters))
    return value.replace(eqns=equations)


@contextlib.contextmanager
def _exact_locations(kernel: core.Jaxpr) -> Iterator[None]:
    """Left to itself, JAX lowers a primitive once, and every later use then names the line of the first."""
    primitives = {eqn.primitive for eqn in _walk(kernel)} | getattr(lowering, "_uncacheable_primitives", set())
    with _replaced(lowering, "_uncacheable_primitives", primitives), config.include_full_tracebacks_in_locations(False):
        yield


def _custom_call(operation: Any) -> Any:
    if operation.name == "stablehlo.custom_call" and "tpu_custom_call" in str(operation.attributes["call_target_name"]):
        return operation
    inner = (op.operation for region in operation.regions for block in region for op in block)
    return next((found for found in map(_custom_call, inner) if found is not None), None)


def _module_text(bytecode: bytes) -> str:
    with mlir.make_ir_context() as context:
        tpu.register_dialect(context)
        context.allow_unregistered_dialects = True
        module = ir.Module.parse(bytecode)
        passmanager.PassManager.parse(_PASSES).run(module.operation)
        return str(module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True, use_local_scope=True))


def _stored_type(value: Any) -> mosaic.Type:
    parsed = mosaic.parse_type(str(value.type))
    return parsed._replace(dtype=parsed.dtype.removeprefix("u"))


def _refusal(device: Device, call: Equation, kernel: core.Jaxpr, error: Exception) -> InputError:
    unknown = re.match(r"Unimplemented primitive.*?: (\w+)", str(error))
    for eqn in _walk(kernel):
        if unknown and eqn.primitive.name == unknown[1]:
            return Unsupported(f"{place_of(eqn)}: {unknown[1]} is not supported in a TPU kernel, by JAX itself")
    kind = Unsupported if isinstance(error, NotImplementedError) else InputError
    return kind(f"{_place_of_call(call, kernel)}: JAX refuses this kernel for {device.kind}: {error}")


def lower(device: Device, eqn: Equation, operand_names: Sequence[str], unused_outputs: frozenset[int]) -> Lowered:
    """Lowers one kernel call by itself for the TPU, even if it asks to be interpreted."""
    key = "jaxpr" if "jaxpr" in eqn.params else "jaxprs"
    body = _with_places(eqn.params[key], eqn.source_info)
    specs = [jax.ShapeDtypeStruct(v.aval.shape, v.aval.dtype) for v in eqn.invars]
    alone = jax.jit(lambda *operands: _bind(eqn, operands, interpret=False, **{key: body}), keep_unused=True)
    kernel = body if key == "jaxpr" else body[0]
    try:
        with device.present(), _exact_locations(kernel):
            module = alone.trace(*specs).lower(lowering_platforms=("tpu",)).compiler_ir()
    except Exception as error:
        raise _refusal(device, eqn, kernel, error) from error

    call = _custom_call(module.operation)
    if call is None or (len(call.operands), len(call.results)) != (len(eqn.invars), len(eqn.outvars)):
        raise Unsupported(f"{where(eqn)}: this {eqn.primitive.name} does not lower to one TensorCore kernel")
    settings = call.attributes["backend_config"].value
    limit = re.search(r'"scoped_memory_configs".*?"size": (\d+)', settings)
    aliases = str(call.attributes["output_operand_aliases"]) if "output_operand_aliases" in call.attributes else ""
    pairs = re.findall(r"output_tuple_indices = \[(\d*)\], operand_index = (\d+)", aliases)
    return Lowered(
        name=eqn.params.get("name") or kernel.debug_info.func_name,
        module=_module_text(base64.b64decode(settings.partition('"body": "')[2].partition('"')[0])),
        inputs=[_stored_type(operand) for operand in call.operands],
        outputs=[_stored_type(result) for result in call.results],
        aliases={int(output or 0): int(operand) for output, operand in pairs},
        unused_outputs=unused_outputs,
        argument_names=kernel.debug_info.arg_names or (),
        operand_names=operand_names,
        vmem_limit_bytes=int(limit[1]) if limit else None,
        place=_place_of_call(eqn, kernel),
    )
