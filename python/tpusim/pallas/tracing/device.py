"""Makes JAX's devices pose as a TPU. They stay the host's devices, so they can hold arrays and form meshes."""

import contextlib
import dataclasses
import functools
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax._src import xla_bridge
from jax._src.lib import xla_client
from jax.experimental.pallas import tpu as pltpu

from tpusim import _queries
from tpusim.pallas.tracing import dropped_names, patches

# The Device that a thread sees, or None. JAX keys its caches by it, so no trace outlives the chip it was made for.
_POSED = jax.make_user_context(None)
_TPU_INFO = sys.modules[pltpu.is_tpu_device.__module__]  # it has moved between releases
# XLA ends the process if a device is 40 s late for a collective, as one that simulates a long kernel may be.
_PATIENCE = "--xla_cpu_collective_call_terminate_timeout_seconds"


def stay_on_the_host() -> None:
    """If JAX has not chosen a platform yet, it would search for a TPU."""
    if not jax.config.jax_platforms and not xla_bridge.backends_are_initialized():
        jax.config.update("jax_platforms", "cpu")


def ask_for_devices(count: int) -> None:
    """The host can pose as any number of devices, but only before JAX's first computation."""
    flags = os.environ.get("XLA_FLAGS", "")
    is_chosen = jax.config.jax_num_cpu_devices > 0 or "host_platform_device_count" in flags
    if xla_bridge.backends_are_initialized() or (count == 1 and not is_chosen):
        return
    if not is_chosen:
        jax.config.update("jax_num_cpu_devices", count)
    if _PATIENCE not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {_PATIENCE}=600".lstrip()


@dataclasses.dataclass(frozen=True)
class Device:
    """The TPU that JAX is told it has."""

    base: str  # the simulator's name for it
    kind: str
    cores: int
    scales: tuple[tuple[str, float], ...] = ()  # fields of `pltpu.get_tpu_info()`, as multiples of the stock chip's

    @contextlib.contextmanager
    def present(self) -> Iterator[None]:
        """For this thread."""
        with _POSING, _POSED(self):
            yield

    @contextlib.contextmanager
    def present_everywhere(self) -> Iterator[None]:
        before = _POSED.get_global()
        with self.present():
            _POSED.set_global(self)
            try:
                yield
            finally:
                _POSED.set_global(before)


@functools.cache
def _positions(base: str, count: int) -> list[tuple[int, ...]]:
    """Each device's x, y, z and core, in the smallest slice that has so many. JAX lays its meshes out by them."""
    found = _queries.slice_of({"chip": base, "mesh": count})
    x, y, z, *_ = [*(side for side in found.sides if side > 1), 1, 1, 1]
    return [(i, j, k, core) for k, j, i, core in np.ndindex(z, y, x, found.chips_per_package)]


def _position(device: Device, host: Any) -> tuple[int, ...]:
    return _positions(device.base, host.client.device_count())[int(host.id)]


def _property(name: str, posed: Callable[[Device, Any], Any]) -> patches.Patch:
    real = vars(jax.Device).get(name)

    def read(host: Any) -> Any:
        if _POSED.value is not None:
            return posed(_POSED.value, host)
        if real is None:
            raise AttributeError(name)
        return real.__get__(host)

    return patches.attribute(jax.Device, name, property(read))


def _platform_of_backends() -> patches.Patch:
    """JAX compiles for its backend's platform, so that is a TPU only to other code, and to JAX's own tests."""
    real = vars(xla_client.Client)["platform"]

    def read(backend: Any) -> Any:
        asker = sys._getframe(1).f_globals.get("__name__", "")
        is_jax = asker.startswith(("jax.", "jaxlib.")) and asker != "jax._src.test_util"
        return real.__get__(backend) if is_jax or _POSED.value is None else "tpu"

    return patches.attribute(xla_client.Client, "platform", property(read))


def _function(owner: Any, name: str, posed: Callable[..., Any]) -> patches.Patch:
    """`posed` takes the device and the real function, before that function's own arguments."""
    real = getattr(owner, name)

    def call(*args: Any, **kwargs: Any) -> Any:
        return real(*args, **kwargs) if _POSED.value is None else posed(_POSED.value, real, *args, **kwargs)

    return patches.attribute(owner, name, call)


def _of_default_backend(_: Device, real: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    def on_host(argument: Any) -> Any:
        return None if argument == "tpu" else argument

    return real(*map(on_host, args), **{key: on_host(value) for key, value in kwargs.items()})


def _tpu_branch(_: Device, real: Callable[..., Any], *args: Any, **branches: Any) -> Any:
    branch = branches.get("tpu") or branches.get("default")
    return branch(*args) if branch else real(*args, **branches)


def _own_figures(device: Device, real: Callable[..., Any], *args: Any) -> Any:
    stock = real(*args)
    own = {name: round(getattr(stock, name) * scale) for name, scale in device.scales if hasattr(stock, name)}
    return dataclasses.replace(stock, **own)


def _posing() -> Iterator[patches.Patch]:
    yield _property("platform", lambda *_: "tpu")
    yield _property("device_kind", lambda device, _: device.kind)
    yield _property("num_cores", lambda device, _: device.cores)
    yield _property("coords", lambda device, host: list(_position(device, host)[:3]))
    yield _property("core_on_chip", lambda device, host: _position(device, host)[3])
    yield _platform_of_backends()
    yield _function(jax, "default_backend", lambda *_: "tpu")
    for name in ("devices", "local_devices", "device_count", "local_device_count"):
        yield _function(jax, name, _of_default_backend)
    yield _function(jax.lax, "platform_dependent", _tpu_branch)
    # These two would believe a mesh that was made before the pose began.
    yield _function(_TPU_INFO, "get_device_kind", lambda device, _: device.kind)
    yield _function(_TPU_INFO, "get_num_device_cores", lambda device, _: device.cores)
    yield _function(_TPU_INFO, "_get_tpu_info_impl", _own_figures)
    yield from dropped_names.restored()


_POSING = patches.Shared(_posing)
