"""The functions behind the rows of attention kernels."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from upstream.packages import from_jax, tokamax, tpu_inference
from upstream.rows import Call, Row, array, integers


class _Dense:
    """The operands of a dense row, and what XLA does to them around the kernel."""

    def __init__(self, row: Row) -> None:
        self.row = row
        self.batch, self.heads, self.kv_heads, self.queries, self.keys, self.width, self.v_width = row["shape"]
        self.is_token_major = row.get("token_major", False)
        self.q = self.operand(self.heads, self.queries, self.width)
        self.k = self.operand(self.kv_heads, self.keys, self.width)
        self.v = self.operand(self.kv_heads, self.keys, self.v_width)

    def operand(self, heads: int, tokens: int, width: int) -> Any:
        return array(self.batch, *((tokens, heads) if self.is_token_major else (heads, tokens)), width)

    def transposed(self, x: Any) -> Any:
        return x.swapaxes(1, 2) if self.is_token_major else x

    def scaled(self, q: Any) -> Any:
        return q * self.width**-0.5 if self.row.get("scale") == "outside" else q

    def around(self, kernel: Callable[..., Any], *others: Any) -> Call:
        def function(q: Any, k: Any, v: Any, *rest: Any) -> Any:
            q, k, v = map(self.transposed, (self.scaled(q), k, v))
            if self.row.get("repeat_kv"):
                k, v = (jnp.repeat(x, self.heads // self.kv_heads, axis=1) for x in (k, v))
            return self.transposed(kernel(q, k, v, *rest))

        return function, [self.q, self.k, self.v, *others]

    def mask(self, masks: Any) -> Any:
        size, kind = (self.queries, self.keys), self.row["mask"]
        if kind == "chunked":
            return masks.ChunkedCausalMask(size, self.row["window"])
        return masks.CausalMask(size) if kind == "causal" else masks.FullMask(size)


def _without_leading(axes: int, x: Any) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(x.shape[axes:], x.dtype)


def _gradient(call: Call, loss: Callable[[Any], Any]) -> Call:
    function, arguments = call
    return jax.grad(lambda *operands: loss(function(*operands)), argnums=(0, 1, 2)), arguments


def _flash(module: Any, row: Row) -> Call:
    dense = _Dense(row)
    kernel = functools.partial(
        module.flash_attention,
        causal=row["mask"] == "causal",
        sm_scale=dense.width**-0.5 if row.get("scale") == "inside" else 1.0,
        block_sizes=module.BlockSizes(block_b=1, **row["tiling"]),
    )
    bias = [array(dense.batch, dense.heads, dense.queries, dense.keys)] if row.get("bias") else []
    return dense.around(kernel, *bias)


def flash(row: Row) -> Call:
    return _flash(from_jax("flash_attention"), row)


def flash_gradient(row: Row) -> Call:
    return _gradient(flash(row), jnp.mean)


def ti_flash(row: Row) -> Call:
    return _flash(tpu_inference("flash_attention.kernel"), row)


def splash(row: Row) -> Call:
    module, masks = (from_jax(f"splash_attention.splash_attention_{part}") for part in ("kernel", "mask"))
    dense = _Dense(row)
    is_mqa = dense.kv_heads == 1
    make = module.make_splash_mqa_single_device if is_mqa else module.make_splash_mha_single_device
    kernel = make(
        masks.MultiHeadMask([dense.mask(masks)] * dense.heads), block_sizes=module.BlockSizes(**row["tiling"])
    )
    if dense.batch > 1:
        return dense.around(jax.vmap(kernel))
    kv = [_without_leading(2 if is_mqa else 1, x) for x in (dense.k, dense.v)]
    return functools.partial(kernel), [_without_leading(1, dense.q), *kv]


def splash_gradient(row: Row) -> Call:
    return _gradient(splash(row), lambda out: out.astype(jnp.float32).sum())


def _tokamax_splash(dense: _Dense) -> tuple[Any, Any]:
    module, masks = (tokamax(f"splash_attention.splash_attention_{part}") for part in ("kernel", "mask"))
    settings = dict(dense.row["tiling"])
    layouts = {"S": module.QKVLayout.SEQ_MINOR, "-": module.QKVLayout.HEAD_DIM_MINOR}
    settings |= {f"{x}_layout": layouts[letter] for x, letter in zip("qkv", settings.pop("layouts", ""), strict=False)}
    if "block_q" not in settings:  # a backward row, whose forward kernel never runs
        settings |= {"block_q": settings["block_q_dkv"], "block_kv": settings["block_kv_dkv"]}
    options = {"config": module.SplashConfig(**settings), "downcast_smem_data": not dense.is_token_major}
    return module, module.make_splash_mha(dense.mask(masks), q_seq_shards=1, **options)


def tx_splash(row: Row) -> Call:
    dense = _Dense(row)
    _, kernel = _tokamax_splash(dense)
    if dense.is_token_major:
        return dense.around(jax.vmap(kernel))
    return functools.partial(kernel), [_without_leading(1, x) for x in (dense.q, dense.k, dense.v)]


def tx_splash_backward(row: Row) -> Call:
    """The backward pass alone. It is given the output, the output's gradient and each row's log-sum-exp."""
    dense = _Dense(row)
    module, kernel = _tokamax_splash(dense)
    passed_on = ("mask_value", "is_mqa", "config", "mask_function", "fwd_mask_sparsity", "dkv_mask_sparsity")
    options = {name: kernel.kwargs[name] for name in passed_on}

    def of_one(q: Any, k: Any, v: Any, out: Any, d_out: Any, lse: Any) -> Any:
        saved = (q, k, v, None, None, out, lse * module.LOG2E, kernel.dkv_mask_info, None)
        return module._splash_attention_bwd(save_residuals=False, res=saved, grads=d_out, **options)[2:5]

    def of_batch(q: Any, k: Any, v: Any, out: Any, d_out: Any, lse: Any) -> Any:
        q, k, v, out, d_out = map(dense.transposed, (dense.scaled(q), k, v, out, d_out))
        dq, dk, dv = map(dense.transposed, jax.vmap(of_one)(q, k, v, out, d_out, lse))
        return dense.scaled(dq), dk, dv

    out = dense.operand(dense.heads, dense.queries, dense.v_width)
    arguments = [dense.q, dense.k, dense.v, out, out, array(dense.batch, dense.heads, dense.queries, dtype="f32")]
    return (of_batch, arguments) if dense.is_token_major else (of_one, [_without_leading(1, x) for x in arguments])


def _lengths(runs: list[Any]) -> Any:
    return integers([length for run in runs for length in ([run[1]] * run[0] if isinstance(run, list) else [run])])


def _page_table(row: Row) -> Any:
    sequences, *_, pages_each, pages = row["shape"]
    order = np.random.default_rng(0).permutation(pages) if row.get("shuffled") else np.arange(pages)
    return integers(np.resize(order, (sequences, pages_each)))


def paged(row: Row) -> Call:
    sequences, heads, kv_heads, width, page_size, _, pages = row["shape"]
    cache = array(kv_heads, pages, page_size, width)
    kernel = functools.partial(from_jax("paged_attention").paged_attention, **row["tiling"])
    return kernel, [array(sequences, heads, width), cache, cache, _lengths(row["kv_lens"]), _page_table(row)]


def ragged(row: Row) -> Call:
    sequences, heads, kv_heads, width, page_size, _, pages = row["shape"]
    starts = integers(np.cumsum([0, *_lengths(row["q_lens"])]))
    operands = [array(int(starts[-1]), heads, width), array(pages, page_size, 2 * kv_heads, width)]
    tables = [_lengths(row["kv_lens"]), _page_table(row), starts, integers([sequences])]
    kernel = from_jax("ragged_paged_attention").ragged_paged_attention
    return functools.partial(kernel, sm_scale=width**-0.5, **row["tiling"]), operands + tables
