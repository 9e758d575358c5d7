"""A sweep's line to paste, run in the kernel that it is meant for, over random shapes and tilings."""

import ast
import functools
import random
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.pallas.ops.tpu import flash_attention as flash
from jax.experimental.pallas.ops.tpu import matmul
from jax.experimental.pallas.ops.tpu import paged_attention as paged
from jax.experimental.pallas.ops.tpu import ragged_paged_attention as ragged
from jax.experimental.pallas.ops.tpu import splash_attention as splash
from jax.experimental.pallas.ops.tpu.megablox.gmm import gmm, tgmm
from jax.experimental.pallas.ops.tpu.paged_attention.quantization_utils import QuantizedTensor

import tpusim
import tpusim.pallas
from support import spec, torch_xla_kernel, torch_xla_source

REFUSALS = (ValueError, TypeError, NotImplementedError, AssertionError, tpusim.InputError, tpusim.CompilerWarning)
# These are marked for the sake of the releases that have them.
LIFTED = ["a block of queries must be a multiple of 8, or hold them all"] if jax.__version_info__ >= (0, 12, 2) else []
DTYPES = {"bf16": jnp.bfloat16, "f32": jnp.float32, "i8": jnp.int8, "i32": jnp.int32}


class Draw(random.Random):
    def any_of(self, *values):
        return self.choice(values)

    def mostly(self, usual, *odd):
        """Seldom odd, so that many cases break one rule at most."""
        return self.choice(odd) if self.random() < 0.15 else usual


def keywords(text):
    return eval(f"dict({text})")


def given(**options):
    return {key: value for key, value in options.items() if value is not None}


# Each function below draws a job. It also returns `call`, which takes the line and the job's tensors to upstream.


def dense_job(draw, kernel, has_groups):
    length, head_dim = draw.any_of(72, 256, 384, 512), draw.mostly(draw.any_of(64, 128), 192, 192, 256)
    shape = {"batch": draw.any_of(1, 2), "q_heads": 2, "q_len": draw.mostly(length, 100, 200), "kv_len": length}
    shape |= {"kv_heads": draw.any_of(1, 2) if has_groups else draw.mostly(2, 1)}
    shape |= {"head_dim": head_dim, "v_head_dim": draw.mostly(head_dim, 96, 256)}
    params = {"causal": draw.any_of(False, True), "dtype": draw.any_of("bf16", "f32")}
    params |= given(soft_cap=draw.mostly(None, 30.0), sliding_window=draw.mostly(None, 128))
    tiling = {"block_q": draw.mostly(draw.any_of(128, 256), 8, 72), "block_kv": draw.any_of(128, 256, 512)}
    tiling |= {"block_kv_compute": draw.any_of(128, 512)}
    inputs = draw.mostly({}, {"q_segment_ids": True, "kv_segment_ids": True})
    return {"kernel": kernel, "shape": shape, "params": params, "tiling": tiling, "inputs": inputs}


def flash_case(draw, kernel="flash_attention"):
    job = dense_job(draw, kernel, has_groups=False)
    job["tiling"]["block_b"] = draw.any_of(1, 2)
    job["inputs"] |= draw.mostly({}, {"bias": True})
    options = {key: value for key, value in job["params"].items() if key != "dtype"}

    def call(line, q, k, v, bias=None, q_segment_ids=None, kv_segment_ids=None, d_out=None):
        ids = None if q_segment_ids is None else flash.SegmentIds(q_segment_ids, kv_segment_ids)
        sizes = eval(line, vars(flash))
        forward = functools.partial(flash.flash_attention, ab=bias, segment_ids=ids, block_sizes=sizes, **options)
        return forward(q, k, v) if d_out is None else jax.vjp(forward, q, k, v)[1](d_out)

    return job, call


def backward_case(draw):
    job, call = flash_case(draw, "flash_attention_backward")
    job["tiling"] |= {key: draw.any_of(128, 256) for key in ("block_q_dkv", "block_kv_dkv", "block_kv_dq")}
    job["tiling"] |= {"block_q_compute_dkv": draw.mostly(128, 8, 72)}
    return job, call


def splash_case(draw, kernel="splash_attention"):
    job = dense_job(draw, kernel, has_groups=True)
    shape, params = job["shape"], job["params"]
    size = (shape["q_len"], shape["kv_len"])

    def call(line, q, k, v, q_segment_ids=None, kv_segment_ids=None, d_out=None):
        mask = splash.CausalMask(size) if params["causal"] else splash.FullMask(size)
        if "sliding_window" in params:
            mask &= splash.LocalMask(size, (params["sliding_window"] - 1, None), 0)
        attend = splash.make_splash_mha_single_device(
            splash.MultiHeadMask([mask] * shape["q_heads"]),
            block_sizes=eval(line, vars(splash)),
            attn_logits_soft_cap=params.get("soft_cap"),
        )
        ids = None if q_segment_ids is None else splash.SegmentIds(q_segment_ids, kv_segment_ids)
        forward = functools.partial(jax.vmap(attend), segment_ids=ids)
        return forward(q, k, v) if d_out is None else jax.vjp(forward, q, k, v)[1](d_out)

    return job, call


def splash_backward_case(draw):
    job, call = splash_case(draw, "splash_attention_backward")
    job["params"]["fused"] = draw.any_of(False, True)
    job["tiling"] |= {
        key: draw.any_of(128, 256) for key in ("block_q_dkv", "block_kv_dkv", "block_q_dq", "block_kv_dq")
    }
    return job, call


def cache_job(draw, kernel, pages_key):
    kv_heads, dtype = draw.mostly(draw.any_of(2, 4), 1, 3), draw.any_of("bf16", "f32")
    shape = {"q_heads": kv_heads * draw.any_of(1, 3, 4, 8), "kv_heads": kv_heads, "num_pages": 32}
    shape |= {"head_dim": draw.mostly(128, 64, 192, 256), "page_size": draw.mostly(draw.any_of(32, 64), 1, 4, 16, 24)}
    shape |= {"pages_per_sequence": draw.mostly(8, 6, 12)}
    params = {"dtype": dtype, "kv_dtype": draw.mostly(dtype, "i8")}
    params |= given(soft_cap=draw.mostly(None, 30.0), sliding_window=draw.mostly(None, 20))
    return {"kernel": kernel, "shape": shape, "params": params, "tiling": {pages_key: draw.any_of(4, 8)}}


def tables(job):
    """Two full sequences."""
    pages, page_size = job["shape"]["pages_per_sequence"], job["shape"]["page_size"]
    return np.full(2, pages * page_size, np.int32), np.arange(2 * pages, dtype=np.int32).reshape(2, pages)


def split_cache_call(job, kernel, *more_tables):
    params = job["params"]
    options = given(attn_logits_soft_cap=params.get("soft_cap"), sliding_window=params.get("sliding_window"))

    def call(line, q, k_pages, v_pages, k_scales=None, v_scales=None, **_):
        if k_scales is not None:
            k_pages, v_pages = QuantizedTensor(k_pages, k_scales), QuantizedTensor(v_pages, v_scales)
        return kernel(q, k_pages, v_pages, *tables(job), *more_tables, **options, **keywords(line))

    return call


def paged_case(draw):
    job = cache_job(draw, "paged_attention", "pages_per_compute_block") | {"chip": draw.any_of("v5e", "v5p")}
    job["shape"]["batch"] = 2
    return job, split_cache_call(job, paged.paged_attention)


def multi_query_case(draw):
    job = cache_job(draw, "multi_query_paged_attention", "num_kv_pages_per_compute_block")
    q_len = draw.any_of(4, 12, 16)
    job["shape"] |= {"batch": 2, "q_len": q_len}
    job["tiling"]["num_queries_per_compute_block"] = draw.mostly(draw.any_of(8, 16), 4)
    kernel = torch_xla_kernel("multi_queries_paged_attention_kernel").paged_attention
    return job, split_cache_call(job, kernel, np.minimum(tables(job)[0], q_len))


def ragged_case(draw):
    job = cache_job(draw, "ragged_paged_attention", "num_kv_pages_per_block")
    job["shape"] |= {"max_seqs": 2, "max_tokens": draw.any_of(6, 12)}
    job["tiling"]["num_queries_per_block"] = draw.mostly(draw.any_of(8, 16), 1, 3, 4)
    options = {key: value for key, value in job["params"].items() if "dtype" not in key}
    starts = np.int32([0, 1, 2]) * job["shape"]["max_tokens"] // 2

    def call(line, q, kv_pages, **_):
        arguments = (q, kv_pages, *tables(job), starts, np.int32([2]))
        return ragged.ragged_paged_attention(*arguments, **options, **keywords(line))

    return job, call


def matmul_case(draw):
    shape = {"m": draw.mostly(256, 24, 300), "k": draw.mostly(512, 100, 384), "n": draw.mostly(256, 72, 384)}
    params = {"dtype": draw.choice(["bf16", "f32", "i8"]), "transpose_b": draw.mostly(False, True)}
    tiling = {"block_m": draw.any_of(32, 256), "block_k": draw.any_of(128, 256), "block_n": draw.any_of(128, 256)}

    def call(line, a, b):
        # Upstream checks none of this, and computes a wrong result.
        (rows, columns), depth = keywords(line).values()
        assert a.shape[1] == b.shape[0]
        assert not any([a.shape[0] % rows, b.shape[0] % depth, b.shape[1] % columns])
        return matmul.matmul(a, b, **keywords(line))

    return {"kernel": "matmul", "shape": shape, "params": params, "tiling": tiling}, call


def grouped_case(draw):
    shape = {
        "m": draw.mostly(256, 24, 200),
        "k": draw.any_of(100, 256, 300),
        "n": draw.any_of(72, 256, 300),
        "groups": 2,
    }
    tiling = {"block_m": draw.any_of(8, 32, 128), "block_k": draw.any_of(128, 512), "block_n": draw.any_of(128, 512)}
    job = {"kernel": draw.any_of("grouped_matmul", "grouped_weight_gradient"), "shape": shape, "tiling": tiling}
    sizes = np.full(2, shape["m"] // 2, np.int32)

    def call(line, a=None, b=None, x=None, d_out=None, **_):
        return gmm(a, b, sizes, **keywords(line)) if x is None else tgmm(x.T, d_out, sizes, **keywords(line))

    return job | {"params": {"dtype": draw.any_of("bf16", "f32")}}, call


def point_of(job):
    """None if tpusim's own kernel refuses the job."""
    key, size = next(iter(job["tiling"].items()))
    try:
        return tpusim.sweep(job | {"sweep": {f"tiling.{key}": [size]}}, timing_only=True, jobs=1).best
    except tpusim.InputError:
        return None


def run_upstream(job, call, point, **options):
    tensors = {}
    for name, tensor in point["report"]["hbm"]["tensors"].items():
        dtype, _, sizes = tensor["type"].partition("[")
        if tensor["role"] == "input":
            tensors[name] = spec(*ast.literal_eval("[" + sizes), dtype=DTYPES[dtype])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", tpusim.CompilerWarning)
        function = functools.partial(call, point["upstream_call"])
        return tpusim.pallas.run(function, kwargs=tensors, chip=job.get("chip", "v5e"), check=False, **options)


# With how many of upstream's rules each kernel's draws can break.
CASES = {
    flash_case: 7,
    backward_case: 8,
    splash_case: 2,
    splash_backward_case: 2,
    paged_case: 3,
    multi_query_case: 5,
    ragged_case: 2,
    matmul_case: 2,
    grouped_case: 1,
}


@pytest.mark.parametrize("case", CASES)
def test_a_line_runs_upstream_unless_it_is_marked(case):
    draw, accepted, rules = Draw(0), 0, set()
    for _ in range(200):
        job, call = case(draw)
        point = point_of(job)
        refusals = point["upstream_refusals"] if point else None
        if refusals == [] and accepted < 2:
            assert run_upstream(job, call, point).reports, job
            accepted += 1
        elif refusals and len(refusals) == 1 and refusals[0] not in rules:
            if refusals[0] in LIFTED:
                assert run_upstream(job, call, point).reports, job
            else:
                with pytest.raises(REFUSALS):
                    run_upstream(job, call, point)
            rules.add(refusals[0])
        if accepted == 2 and len(rules) == CASES[case]:
            return
    pytest.fail(f"{accepted} lines were accepted, and only these rules were met: {rules}")


def test_upstream_fits_in_the_vmem_limit_that_is_named():
    job = {"kernel": "matmul", "shape": dict.fromkeys("mkn", 4096), "vmem_limit_mib": "max"}
    job["tiling"] = {"block_m": 2048, "block_k": 512, "block_n": 1024}
    point = point_of(job)

    def call(line, a, b):
        return matmul.matmul(a, b, **keywords(line))

    with pytest.raises(tpusim.DoesNotFit):
        run_upstream(job, call, point)
    limit_kib = int(point["paste_lines"][-1]["text"].rpartition("=")[2])
    assert run_upstream(job, call, point, vmem_limit_mib=limit_kib / 1024).reports


def names_in_class(file, name):
    """What a class of PyTorch/XLA's declares, and the keys of its dictionaries. Running the file would need PyTorch."""
    tree = ast.parse(torch_xla_source(file))
    nodes = list(ast.walk(next(node for node in tree.body if getattr(node, "name", None) == name)))
    keys = {key.value for node in nodes if isinstance(node, ast.Dict) for key in node.keys}
    return keys | {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


@pytest.mark.parametrize(
    ("kernel", "file", "owner"),
    [
        ("flash_attention_backward", "custom_kernel", "FlashAttention"),
        ("splash_attention", "splash_attention", "SplashAttentionConfig"),
        ("splash_attention_backward", "splash_attention", "SplashAttentionConfig"),
    ],
)
def test_the_line_for_pytorch_uses_its_names(kernel, file, owner):
    shape = {"batch": 1, "q_heads": 1, "kv_heads": 1, "q_len": 2560, "kv_len": 2560, "head_dim": 128}
    lines = point_of({"kernel": kernel, "shape": shape, "tiling": {"block_q": 512}})["paste_lines"]
    line = ast.parse(next(line["text"] for line in lines if line["label"] == "For PyTorch/XLA"), mode="eval").body
    first, *attributes = ast.unparse(line.func).removesuffix(".update").split(".")
    assert first == owner
    assert len(line.keywords) >= 6
    assert {*attributes, *(keyword.arg for keyword in line.keywords)} <= names_in_class(file, owner)
