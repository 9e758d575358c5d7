"""The element types that a translation can hold, by their names in the kernel language."""

import ml_dtypes
import numpy as np

# With the bits of each, Mosaic's name for it, and NumPy's type.
_FLOATS = {
    "f32": (32, "f32", np.float32),
    "bf16": (16, "bf16", ml_dtypes.bfloat16),
    "f16": (16, "f16", np.float16),
    "fp8_e4m3": (8, "f8E4M3FN", ml_dtypes.float8_e4m3fn),
    "fp8_e5m2": (8, "f8E5M2", ml_dtypes.float8_e5m2),
    "fp8_e4m3b11": (8, "f8E4M3B11FNUZ", ml_dtypes.float8_e4m3b11fnuz),
    "fp8_e8m0": (8, "f8E8M0FNU", ml_dtypes.float8_e8m0fnu),
    "fp4_e2m1": (4, "f4E2M1FN", ml_dtypes.float4_e2m1fn),
}

FLOAT_TYPES: dict[str, np.dtype] = {name: np.dtype(kind) for name, (_, _, kind) in _FLOATS.items()}
FROM_MOSAIC = {"i1": "bool", "index": "i32", **{mosaic: name for name, (_, mosaic, _) in _FLOATS.items()}}
# Mosaic's integers have no sign: each operation says how it reads them. They are kept as signed ones in between.
BITS = {
    **{name: bits for name, (bits, _, _) in _FLOATS.items()},
    **{f"{sign}{bits}": bits for sign in "iu" for bits in (32, 16, 8, 4, 2)},
    "bool": 1,
}


def is_float(dtype: str) -> bool:
    return dtype in FLOAT_TYPES
