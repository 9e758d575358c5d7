"""Honours each compiler parameter and memory space of a kernel call, or refuses it by name."""

from collections.abc import Iterator, Mapping
from typing import Any

from tpusim.pallas.translate.mosaic import Op, Type

# These reach the simulator by another way: the grid's axes, the job's VMEM limit, and the kernel's grid and blocks.
_PASSED_ON = {"dimension_semantics", "vmem_limit_bytes", "use_compiler_pipeline_emitter"}
# These change neither the values nor the DMAs of one kernel on one TensorCore.
_WITHOUT_EFFECT = {
    # what XLA may do around the kernel
    "allow_input_fusion",
    "has_side_effects",
    "serialization_format",
    # barriers between chips
    "allow_collective_id_without_custom_barrier",
    "collective_id",
    "skip_device_barrier",
    # hints to the TPU's compiler
    "fuse_transposed_lhs_in_matmul",
    "needs_layout_passes",
    "shape_invariant_numerics",
    # for a SparseCore
    "opt_level",
    "use_tc_tiling_on_sc",
    # the chip's own check; the simulator's stays on
    "disable_semaphore_checks",
}
# Each only tunes the instruction scheduler of the TPU's compiler.
_HARMLESS_FLAGS = {"XLA_TPU_EVENLY_DISTRIBUTE_CRITICAL_NODES", "XLA_TPU_FORCE_LP_LLO_SCHEDULER"}
_SPACES = {"any", "hbm", "vmem", "smem", "semaphore_mem"}


def statements(kernel: Op, compiler_params: Mapping[str, Any]) -> Iterator[str]:
    """What the parameters add to the start of the kernel's stage."""
    for name, value in compiler_params.items():
        if name == "disable_bounds_checks":
            yield "unchecked_loads()"
        elif name == "internal_scratch_in_bytes":
            # It takes the place of the VMEM that the compiler reserves anyway.
            rows = f"cdiv({int(value)} - int(1024 * chip.vmem.reserved_kib), 512)"
            yield f"if {rows} > 0: scratch internal_scratch: i32[{rows}, 128]"
        elif name == "flags":
            if unknown := sorted(set(value) - _HARMLESS_FLAGS):
                raise kernel.unsupported(f"the compiler flag {unknown[0]} is not supported; leave it out of `flags`")
        elif name not in _PASSED_ON | _WITHOUT_EFFECT:
            raise kernel.unsupported(f"the compiler parameter {name} is not supported; leave it out")


def check_space(op: Op, declared: Type) -> None:
    if declared.space and declared.space not in _SPACES:
        raise op.unsupported(f"the memory space {declared.space.upper()} is not supported; use VMEM, SMEM or HBM")
