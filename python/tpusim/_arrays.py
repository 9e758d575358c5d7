"""Takes arrays from NumPy, JAX and PyTorch, without importing the last two."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tpusim.errors import InputError


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") and hasattr(value, "dtype")


def to_numpy(value: Any) -> NDArray[Any]:
    """In the same element type. Those that NumPy lacks, such as bfloat16, are the ones of ml_dtypes."""
    if not hasattr(value, "detach"):
        return np.asarray(value)
    tensor = value.detach().cpu()
    name = str(tensor.dtype).removeprefix("torch.")
    if name.startswith(("bfloat", "float8")):
        import ml_dtypes

        return np.asarray(tensor.float().numpy()).astype(getattr(ml_dtypes, name))
    return np.asarray(tensor.numpy())


def save(file: Path, name: str, value: Any) -> None:
    """Writes a .npy file. The format has no names for the types of ml_dtypes, so they go as wider ones."""
    array = to_numpy(value)
    if array.dtype.name == "float8_e5m2":  # the high byte of a float16; a cast would change the bits of a NaN
        array = (array.view(np.uint8).astype(np.uint16) << 8).view(np.float16)
    elif array.dtype.name.startswith(("bfloat", "float8", "float6", "float4")):
        array = array.astype(np.float32)
    elif array.dtype.name in ("int2", "int4", "uint2", "uint4"):
        array = array.astype(np.int8)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} has the element type {array.dtype}; give floats, integers or booleans")
    np.save(file, np.ascontiguousarray(array))
