"""Writes the tensor files beside this script, with the libraries that users save theirs with.

It needs numpy, ml_dtypes and safetensors. Each good file holds VALUES or, for integers, TABLE.
"""

import os
import pickle
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

VALUES = np.array([-1.5, -0.25, 0, 0.5, 1, 2, 3, 4, 6, 8, 12, 16]).reshape(2, 3, 2)
TABLE = np.arange(12).reshape(2, 3, 2) * 10

os.chdir(Path(__file__).parent)

for dtype in ("float16", "float32", "float64"):
    np.save(dtype, VALUES.astype(dtype))
for dtype in ("bfloat16", "float8_e4m3fn", "float8_e5m2"):
    np.save(dtype, VALUES.astype(getattr(ml_dtypes, dtype)))
for dtype in ("int8", "uint8", "int64"):
    np.save(dtype, TABLE.astype(dtype))
np.save("int4", (TABLE // 10 - 6).astype(ml_dtypes.int4))
np.save("float4_e2m1fn", np.array([-6, 0.5, 3], ml_dtypes.float4_e2m1fn))
np.save("uint32", np.array([1, 2**32 - 1], "u4"))
for version in (2, 3):
    with Path(f"version_{version}.npy").open("wb") as file:
        np.lib.format.write_array(file, VALUES.astype("f4"), (version, 0))
np.save("fortran_big_endian", np.asfortranarray(VALUES.astype(">f8")))
np.save("half_extremes", np.array([2.0**-24, 65504, -np.inf, np.nan], "f2"))
np.save("one_number", 7)

np.savez("stored", x=VALUES.astype("f4"), table=TABLE)
np.savez_compressed("deflated", x=VALUES.astype("f4"), table=TABLE)
save_file({"x": VALUES.astype(ml_dtypes.bfloat16), "table": TABLE}, "arrays.safetensors", {"format": "pt"})
zipfile.ZIP64_LIMIT = 16  # so that a small file has the fields of one past 4 GiB
np.savez("zip64", table=TABLE, x=VALUES.astype("f4"))

np.save("objects", np.array([{}, None]))
np.save("complex", VALUES.astype("c8"))
np.save("records", np.zeros(2, [("a", "f4")]))
np.save("too_large", np.array([[1, 2], [2**31, 3]]))
Path("pickled.npy").write_bytes(pickle.dumps([1.0]))
