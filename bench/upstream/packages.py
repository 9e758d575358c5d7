"""Fetches the kernel files of Tokamax and tpu-inference, and makes them importable as they are.

Neither package is installed, and none of their `__init__` files runs: those need PyTorch and vLLM, and look for a TPU
on the network. The few helpers that the kernels take from the rest of their packages are stood in for.
"""

import importlib
import logging
import subprocess
import sys
import types
import zipfile
from pathlib import Path
from typing import Any

WHEELS = ("tokamax==0.0.18", "tpu-inference==0.32.0")
PACKAGES = ("tokamax", "tpu_inference")
REQUIREMENTS = Path(__file__).with_name("requirements.txt")


def _pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments], check=True)


def fetch(folder: Path) -> None:
    """Does nothing if the folder already has these versions."""
    pins, stamp = "\n".join([*WHEELS, REQUIREMENTS.read_text()]), folder / "pins.txt"
    if stamp.exists() and stamp.read_text() == pins:
        return
    print(f"Fetching upstream's kernels into {folder}", file=sys.stderr)
    _pip("install", "--no-deps", "--no-compile", "--upgrade", "--target", folder / "installed", "-r", REQUIREMENTS)
    platform = ("--only-binary", ":all:", "--python-version", "3.12", "--platform", "manylinux_2_28_x86_64")
    _pip("download", "--no-deps", *platform, "--dest", folder / "wheels", *WHEELS)
    for file in (folder / "wheels").iterdir():
        with zipfile.ZipFile(file) as wheel:
            wheel.extractall(folder / "sources", [name for name in wheel.namelist() if name.endswith(".py")])
        file.unlink()
    stamp.write_text(pins)


def _add_module(name: str, **contents: Any) -> None:
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(contents)


class _Logger(logging.Logger):
    info_once = warning_once = debug_once = logging.Logger.debug


def make_importable(folder: Path) -> None:
    sys.path.append(str(folder / "installed"))
    for package in PACKAGES:
        root = folder / "sources" / package
        for place in [root, *filter(Path.is_dir, root.rglob("*"))]:
            _add_module(".".join(place.relative_to(root.parent).parts), __path__=[str(place)])
    _add_module("tpu_inference.logger", init_logger=lambda name: _Logger(name, logging.ERROR))
    _add_module("tpu_inference.utils", align_to=lambda size, step: -(-size // step) * step)
    _add_module("tokamax._src.ops.ragged_dot.base", ActivationFunction=object)
    sys.modules["tokamax._src.ops.splash_attention.base"] = tokamax("splash_attention.reference")


def from_jax(name: str) -> Any:
    return importlib.import_module(f"jax.experimental.pallas.ops.tpu.{name}")


def tokamax(name: str) -> Any:
    return importlib.import_module(f"tokamax._src.ops.{name}")


def tpu_inference(name: str) -> Any:
    return importlib.import_module(f"tpu_inference.kernels.{name}")
