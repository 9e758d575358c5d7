"""The rows of times.jsonl, and what each timed. README.md explains their keys."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Row = dict[str, Any]
Call = tuple[Callable[..., Any], list[Any]]  # the function that was timed, and its arguments

TIMES = Path(__file__).with_name("times.jsonl")
DTYPES = {"bf16": jnp.bfloat16, "f32": jnp.float32, "int8": jnp.int8}


def read_rows(file: Path = TIMES) -> list[Row]:
    return [json.loads(line) for line in file.read_text().splitlines()]


def array(*shape: int, dtype: str = "bf16") -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(shape, DTYPES[dtype])


def integers(values: Any) -> Any:
    return np.asarray(values, np.int32)
