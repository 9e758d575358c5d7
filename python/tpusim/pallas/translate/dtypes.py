"""The element types that a translation can hold, by their names in the kernel language."""

import ml_dtypes
import numpy as np

BITS = {"f32": 32, "bf16": 16, "fp8_e4m3": 8, "fp8_e5m2": 8, "i32": 32, "i16": 16, "i8": 8, "bool": 1}


NUMPY_TYPES: dict[str, np.dtype] = {
    "f32": np.dtype(np.float32),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "fp8_e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "fp8_e5m2": np.dtype(ml_dtypes.float8_e5m2),
    "i32": np.dtype(np.int32),
    "i16": np.dtype(np.int16),
    "i8": np.dtype(np.int8),
}


def is_float(dtype: str) -> bool:
    return dtype.startswith(("f", "bf"))
