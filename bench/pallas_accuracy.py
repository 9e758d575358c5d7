"""Times JAX's own attention kernels, imported, on the v5e rows of the shipped measurements.

The library's kernel of the same name is timed beside each. Run: python/env python bench/pallas_accuracy.py
"""

import argparse
import functools
import json
import statistics
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.pallas.ops.tpu import flash_attention as flash
from jax.experimental.pallas.ops.tpu import paged_attention as paged
from jax.experimental.pallas.ops.tpu import ragged_paged_attention as ragged
from jax.experimental.pallas.ops.tpu import splash_attention as splash

import tpusim
import tpusim.pallas

MEASUREMENTS = Path(__file__).resolve().parent.parent / "configs/measurements/silicon.jsonl"

Job = dict[str, Any]
Call = tuple[Callable[..., Any], list[Any]]


def array(job: Job, *dimensions: str | int) -> jax.ShapeDtypeStruct:
    shape = [job["shape"][size] if isinstance(size, str) else size for size in dimensions]
    return jax.ShapeDtypeStruct(shape, {"bf16": jnp.bfloat16, "f32": jnp.float32}[job["params"]["dtype"]])


def dense_inputs(job: Job) -> list[Any]:
    kv = array(job, "batch", "kv_heads", "kv_len", "head_dim")
    return [array(job, "batch", "q_heads", "q_len", "head_dim"), kv, kv]


def page_table(job: Job, sequences: str) -> Any:
    shape = job["shape"]
    pages = np.random.default_rng(0).permutation(shape["num_pages"]).astype(np.int32)
    return np.resize(pages, (shape[sequences], shape["pages_per_sequence"]))


def flash_call(job: Job) -> Call:
    tiling, params = job["tiling"], job["params"]
    sizes = flash.BlockSizes(tiling["block_q"], tiling["block_kv"], tiling["block_kv_compute"], 1)
    options = {"causal": params["causal"], "sm_scale": params["sm_scale"], "block_sizes": sizes}
    return functools.partial(flash.flash_attention, **options), dense_inputs(job)


def splash_call(job: Job) -> Call:
    shape = job["shape"]
    mask = (splash.CausalMask if job["params"]["causal"] else splash.FullMask)((shape["q_len"], shape["kv_len"]))
    masks = splash.MultiHeadMask([mask] * shape["q_heads"])
    kernel = splash.make_splash_mha_single_device(masks, block_sizes=splash.BlockSizes(**job["tiling"]))
    return jax.vmap(kernel), dense_inputs(job)


def paged_call(job: Job) -> Call:
    q = array(job, "batch", "q_heads", "head_dim")
    pages = array(job, "kv_heads", "num_pages", "page_size", "head_dim")
    tables = [np.array(job["inputs"]["lengths"], np.int32), page_table(job, "batch")]
    return functools.partial(paged.paged_attention, **job["tiling"]), [q, pages, pages, *tables]


def ragged_call(job: Job) -> Call:
    q = array(job, "max_tokens", "q_heads", "head_dim")
    pages = array(job, "num_pages", "page_size", 2 * job["shape"]["kv_heads"], "head_dim")
    lengths, starts, count = (np.array(job["inputs"][name], np.int32) for name in ("kv_lens", "cu_q_lens", "num_seqs"))
    kernel = functools.partial(ragged.ragged_paged_attention, sm_scale=job["params"]["sm_scale"], **job["tiling"])
    return kernel, [q, pages, lengths, page_table(job, "max_seqs"), starts, count]


CALLS = {
    "flash_attention": flash_call,
    "splash_attention": splash_call,
    "paged_attention": paged_call,
    "ragged_paged_attention": ragged_call,
}


def errors_of(row: dict[str, Any]) -> tuple[float, float]:
    """Of the imported kernel and of the library's, as shares of the measured time."""
    job = row["job"]
    function, arguments = CALLS[job["kernel"]](job)
    imported = tpusim.pallas.run(function, *arguments, chip=job["chip"], vmem_limit_mib=job.get("vmem_limit_mib"))
    library = tpusim.run(job, timing_only=True)
    return imported.time_us / row["measured_us"] - 1, library.time_us / row["measured_us"] - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurements", nargs="?", type=Path, default=MEASUREMENTS)
    parser.add_argument("--rows", action="store_true", help="print each row too")
    options = parser.parse_args()

    errors = defaultdict(list)
    for row in map(json.loads, options.measurements.read_text().splitlines()):
        job = row.get("job", {})
        if job.get("chip") == "v5e" and job["kernel"] in CALLS:
            imported, library = errors_of(row)
            errors[job["kernel"]].append((abs(imported), abs(library)))
            if options.rows:
                tiling = " ".join(map(str, job["tiling"].values()))
                print(f"{row['sweep']:40} {tiling:16} {row['measured_us']:8.1f} us {imported:+7.1%} {library:+7.1%}")
    errors["all"] = [pair for pairs in errors.values() for pair in pairs]

    print(f"{'kernel':24} {'rows':>4} {'median':>7} {'worst':>7} {'library median':>15}")
    for kernel, pairs in errors.items():
        imported, library = map(statistics.median, zip(*pairs, strict=True))
        print(f"{kernel:24} {len(pairs):4} {imported:7.1%} {max(pairs)[0]:7.1%} {library:15.1%}")


if __name__ == "__main__":
    main()
