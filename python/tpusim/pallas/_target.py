"""The chip that kernels run on, as a job names it and as JAX sees it, and how they are run there."""

import dataclasses
import os
import re
from collections.abc import Mapping
from typing import Any

from tpusim import _queries
from tpusim._executable import Document
from tpusim.errors import InputError
from tpusim.pallas.mesh.chips import Mesh
from tpusim.pallas.tracing import releases
from tpusim.pallas.tracing.device import Device, ask_for_devices, stay_on_the_host

Chip = str | os.PathLike[str] | Mapping[str, Any]
VmemLimit = float | str | None  # in MiB, or "max"

_DEFAULT_CHIP = "v5e"
_SLICE_NAME = re.compile(r"\w+-\d+")
# What JAX calls each chip.
_DEVICE_KINDS = {
    "v2": "TPU v2",
    "v3": "TPU v3",
    "v4": "TPU v4",
    "v5e": "TPU v5 lite",
    "v5p": "TPU v5",
    "v6e": "TPU v6 lite",
    "v7x": "TPU7x",
}
_MEGACORE = ("v4", "v5p")  # their two cores are one device
# The fields of `pltpu.get_tpu_info()` that follow a chip's own figures.
_TPU_INFO = {
    "vmem_capacity_bytes": ("vmem", "capacity_mib"),
    "smem_capacity_bytes": ("smem", "capacity_kib"),
    "hbm_capacity_bytes": ("hbm", "capacity_gib"),
    "mem_bw_bytes_per_second": ("hbm", "bandwidth_gb_per_s"),
    "mxu_column_size": ("mxu", "size"),
    "num_mxus": ("mxu", "count"),
}


def _device(base: str, figures: Mapping[str, Any], stock: Mapping[str, Any]) -> Device:
    scales = tuple(
        (field, figures[unit][name] / stock[unit][name])
        for field, (unit, name) in _TPU_INFO.items()
        if figures[unit][name] != stock[unit][name]
    )
    return Device(base, _DEVICE_KINDS[base], min(figures["cores"], 2 if base in _MEGACORE else 1), scales)


@dataclasses.dataclass(frozen=True)
class Target:
    chip: Any  # as a job names it, from any folder
    device: Device
    vmem_capacity_mib: float
    scoped_limit_mib: float  # the chip's own
    vmem_limit_mib: VmemLimit  # replaces the kernels' own
    check: bool
    slice: _queries.Slice | None  # if none is named, each mesh gets the smallest that holds it

    @staticmethod
    def of(
        chip: Chip | None, vmem_limit_mib: VmemLimit = None, check: bool = True, name: str | None = None
    ) -> "Target":
        """`name` is a slice's. So may `chip` be."""
        releases.warn_if_untested()
        stay_on_the_host()
        if isinstance(chip, str) and _SLICE_NAME.fullmatch(chip) and not os.path.exists(chip):
            if name not in (None, chip):
                raise InputError(f"two slices are given, {chip} and {name}; leave one out")
            chip, name = None, chip
        named = None if name is None else _queries.slice_of({"slice": name} | ({} if chip is None else {"chip": chip}))
        found = _queries.chip(named.chip if named else _DEFAULT_CHIP if chip is None else chip)
        ask_for_devices(named.chips if named else 1)
        if found.base not in _DEVICE_KINDS:
            raise InputError(
                f'JAX lowers for a known TPU, so give the chip a "base": one of {", ".join(_DEVICE_KINDS)}'
            )
        stock = found if found.value == found.base else _queries.chip(found.base)
        device = _device(found.base, found.figures, stock.figures)
        vmem = found.figures["vmem"]
        return Target(found.value, device, vmem["capacity_mib"], vmem["scoped_limit_mib"], vmem_limit_mib, check, named)

    def machine(self, mesh: Mesh) -> Document:
        """The keys of a job that say what it runs on."""
        if mesh.size == 1:
            return {"chip": self.chip}
        return {"chip": self.chip, "mesh": mesh.document} | ({"slice": self.slice.name} if self.slice else {})

    def check_holds(self, mesh: Mesh, place: str) -> None:
        if mesh.size > 1:
            try:
                _queries.slice_of(self.machine(mesh))
            except InputError as error:
                raise InputError(f"{place}: {error}") from None

    @property
    def fusion_mib(self) -> float:
        """The VMEM for the buffers of one of XLA's fusions. Its spills need room beside them."""
        return min(self.scoped_limit_mib, 0.75 * self.vmem_capacity_mib)

    def limit_for(self, vmem_limit_bytes: int | None) -> VmemLimit:
        """As on the chip, a kernel that asks for more VMEM than there is gets all of it."""
        if self.vmem_limit_mib is not None or vmem_limit_bytes is None:
            return self.vmem_limit_mib
        return min(vmem_limit_bytes / 2**20, self.vmem_capacity_mib)
