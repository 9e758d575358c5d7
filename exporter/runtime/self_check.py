"""Every exported module ends with these functions, which run when it is a script."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental.pallas import tpu as pltpu


def _load(file, spec):
    try:
        array = np.load(file)
    except (OSError, ValueError) as error:
        raise SystemExit(f"cannot read {file}, which should hold {spec.dtype}{spec.shape}: {error}") from None
    if array.shape != spec.shape:
        raise SystemExit(f"{file} has the shape {array.shape}, but the kernel was exported for {spec.shape}")
    if array.dtype.kind == "V":  # NumPy saves bfloat16 and its kin as raw bytes
        return array.view(jnp.bfloat16 if array.itemsize == 2 else spec.dtype)
    return array


def _worst_row_error(got, expected):
    """Against the row's own norm, or the usual one if that is larger. A NaN in `expected` matches anything."""
    got, expected = (np.atleast_1d(np.asarray(x).astype(np.float64)) for x in (got, expected))
    matches = np.isnan(expected) | (got == expected)
    errors = np.linalg.norm(np.subtract(got, expected, out=np.zeros_like(got), where=~matches), axis=-1)
    norms = np.linalg.norm(np.where(np.isfinite(expected), expected, 0), axis=-1)
    return np.max(errors / np.maximum(norms, np.mean(norms) or 1))


def _time_us(kernel, arrays, outputs, calls):
    """One program makes all the calls, and the time of one that makes none is taken off."""
    import time

    @jax.jit
    def repeat(count, state):
        # The barrier keeps XLA from taking the call out of the loop.
        def once(_, state):
            inputs, _ = lax.optimization_barrier(state)
            return inputs, jax.tree.leaves(kernel(*inputs))

        return lax.fori_loop(0, count, once, state)

    def seconds(count):
        start = time.perf_counter()
        jax.block_until_ready(repeat(count, (arrays, outputs)))
        return time.perf_counter() - start

    seconds(0)  # compiles
    idle, busy = np.min([(seconds(0), seconds(calls)) for _ in range(3 if calls > 1 else 1)], axis=0)
    return (busy - idle if busy > idle else busy) / calls * 1e6


def _self_check(kernel, inputs, outputs, job):
    import argparse
    import json
    import sys
    from pathlib import Path

    parser = argparse.ArgumentParser(description="Checks the kernel, and prints its time as a row for tpusim validate.")
    parser.add_argument("inputs", type=Path, help="a folder with NAME.npy for each input")
    parser.add_argument("expected", type=Path, nargs="?", help="one for the outputs; else INPUTS/expected_NAME.npy")
    parser.add_argument("--tolerance", type=float, default=0.02, help="for the worst row of floats (default: 0.02)")
    parser.add_argument("--calls", type=int, help="how many to time (default: 100)")
    parser.add_argument("--interpret", action="store_true", help="use Pallas's interpreter, which needs no TPU")
    options = parser.parse_args()
    if options.calls is not None and options.calls < 1:
        parser.error("--calls must be at least 1")
    if options.interpret:
        pltpu.set_tpu_interpret_mode()
    elif jax.default_backend() != "tpu":
        raise SystemExit("JAX finds no TPU here; add --interpret to check the values without one")

    arrays = {}
    for name, spec in inputs.items():
        # What the job spells out needs no file, and nor does an input that the kernel never reads.
        file, spelled = options.inputs / f"{name}.npy", job["inputs"].get(name, 0)
        values = _load(file, spec) if file.exists() or spelled is True else np.broadcast_to(spelled, spec.shape)
        arrays[name] = jnp.asarray(values.astype(spec.dtype))
    files = [
        options.expected / f"{x}.npy" if options.expected else options.inputs / f"expected_{x}.npy" for x in outputs
    ]
    expected = [_load(file, spec) for file, spec in zip(files, outputs.values(), strict=True)]

    results = jax.tree.leaves(kernel(*arrays.values()))
    wrong = []
    for name, got, wanted in zip(outputs, results, expected, strict=True):
        error = _worst_row_error(got, wanted)
        print(f"{name}: the worst row's relative error is {error:.2g}", file=sys.stderr)
        if not error <= (options.tolerance if jnp.issubdtype(got.dtype, jnp.floating) else 0):
            wrong.append(name)
    if wrong:
        raise SystemExit(f"wrong: {', '.join(wrong)}")

    # The time may depend on tables, such as lengths, so the row holds those that were used.
    for name, array in arrays.items():
        if name in job["inputs"] and array.dtype == jnp.int32 and array.size <= 2**16:
            job["inputs"][name] = array.tolist()
    time_us = _time_us(kernel, [*arrays.values()], results, options.calls or (1 if options.interpret else 100))
    timer = "Pallas's interpreter: not a measurement" if options.interpret else jax.devices()[0].device_kind
    print(json.dumps({"job": job, "measured_us": float(f"{time_us:.5g}"), "timer": timer}))
