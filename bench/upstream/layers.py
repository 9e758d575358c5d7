"""The functions behind the rows of matrix products, and of random bits."""

import functools
from typing import Any

import jax
import numpy as np

from upstream.packages import from_jax, tokamax, tpu_inference
from upstream.rows import DTYPES, Call, Row, array, integers

_DEFAULT_PRECISION = (jax.lax.Precision.DEFAULT,) * 2


def _group_sizes(row: Row) -> Any:
    (m, _, _, groups), rule, random = row["shape"], row["group_sizes"], np.random.default_rng(0)
    if rule == "equal":
        return integers([m // groups] * groups)
    if rule == "seed 0":
        return integers(np.bincount(random.choice(groups, m), minlength=groups))
    if rule == "cuts, seed 0":
        return integers(np.diff([0, *np.sort(random.integers(0, m + 1, groups - 1)), m]))
    return integers(rule)


def _grouped_operands(row: Row) -> list[Any]:
    m, k, n, groups = row["shape"]
    return [array(m, k), array(groups, *((n, k) if row.get("transpose_rhs") else (k, n))), _group_sizes(row)]


def _megablox(kernel: Any, row: Row) -> Any:
    return functools.partial(kernel, preferred_element_type=DTYPES[row["out"]], tiling=tuple(row["tiling"]))


def _ragged_dot(name: str, row: Row) -> Any:
    kernel = getattr(tokamax("ragged_dot.pallas_mosaic_tpu_kernel"), name)
    options = {"tiling": tuple(row["tiling"]), "input_buffer_count": row["buffers"], "out_dtype": DTYPES[row["out"]]}
    return functools.partial(kernel, precision=_DEFAULT_PRECISION, **options)


def matmul(row: Row) -> Call:
    (m, k, n), (block_m, block_k, block_n) = row["shape"], row["tiling"]
    kernel = functools.partial(from_jax("matmul").matmul, block_shape=(block_m, block_n), block_k=block_k)
    return kernel, [array(m, k), array(k, n)]


def gmm(row: Row) -> Call:
    return _megablox(from_jax("megablox.gmm").gmm, row), _grouped_operands(row)


def tgmm(row: Row) -> Call:
    m, k, n, _ = row["shape"]
    return _megablox(from_jax("megablox.gmm").tgmm, row), [array(k, m), array(m, n), _group_sizes(row)]


def ti_gmm(row: Row) -> Call:
    return _megablox(tpu_inference("megablox.gmm").gmm, row), _grouped_operands(row)


def tx_gmm(row: Row) -> Call:
    kernel = functools.partial(_ragged_dot("gmm", row), transpose_rhs=row.get("transpose_rhs", False))
    return kernel, _grouped_operands(row)


def tx_tgmm(row: Row) -> Call:
    """The kernel's wrapper undoes this transpose, so on a TPU neither runs."""
    (m, k, n, _), kernel = row["shape"], _ragged_dot("tgmm", row)
    return lambda x, y, sizes: kernel(x.T, y, sizes), [array(m, k), array(m, n), _group_sizes(row)]


def tx_gmm_v2(row: Row) -> Call:
    module = tokamax("gmm_v2.gmm_v2")
    kernel = functools.partial(
        module.gmm_v2,
        tile_info=module.TileSizes(*row["tiling"], bucket_base=row["bucket_base"], lhs_buffer_count=row["buffers"]),
        precision=_DEFAULT_PRECISION,
        preferred_element_type=DTYPES[row["out"]],
        maybe_quantize_lhs=False,
        zero_initialize=False,
    )
    return kernel, _grouped_operands(row)


def ti_quantized_matmul(row: Row) -> Call:
    (m, k, n), (block_m, block_k, block_n) = row["shape"], row["tiling"]
    kernel = functools.partial(
        tpu_inference("quantized_matmul.kernel").quantized_matmul_kernel,
        x_q_dtype=DTYPES[row["activations"]],
        tuned_value=tpu_inference("quantized_matmul.tuned_block_sizes").TunedValue(block_m, block_n, block_k),
    )
    return kernel, [array(m, k), array(n, k, dtype="int8"), array(n, dtype="f32")]


def threefry(row: Row) -> Call:
    kernel, shape = from_jax("random.threefry").threefry_2x32_count, tuple(row["shape"])
    return lambda key: kernel(key, shape, shape, tuple(row["tiling"])), [np.array([1, 2], np.uint32)]
