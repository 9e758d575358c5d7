"""Every elementwise operation in every type, on seeded and on awkward values, against JAX on the host.

Each runs three ways, since each takes another path: on tiles, on scalars in SMEM, and with a constant operand.
"""

import itertools

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

import tpusim.pallas
from support import wide

SHAPE = (32, 128)
SCALARS = 512  # the first elements, among which are all pairs of awkward values
FLOATS = ["float32", "bfloat16", "float16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3b11fnuz", "float4_e2m1fn"]
INTEGERS = [f"{sign}int{bits}" for bits in (32, 16, 8, 4, 2) for sign in ("", "u")]
SINCE_0_11 = not jax.__version__.startswith("0.10")


def of_first(*functions):
    return {function.__name__: lambda a, b, function=function: function(a) for function in functions}


def of_both(*functions):
    return {function.__name__: function for function in functions}


COMPARISONS = of_both(lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge, lax.max, lax.min)
ON_INTEGERS = {
    **COMPARISONS,
    **of_both(lax.add, lax.sub, lax.mul, lax.div, lax.rem, lax.bitwise_and, lax.bitwise_or, lax.bitwise_xor),
    **of_both(lax.shift_left, lax.shift_right_arithmetic, lax.shift_right_logical),
    **of_first(lax.neg, lax.sign, lax.bitwise_not, lax.clz),
}
ON_FLOATS = {
    **COMPARISONS,
    **of_both(lax.add, lax.sub, lax.mul, lax.div, lax.rem),
    **of_first(lax.neg, lax.abs, lax.floor, lax.ceil, lax.round, jnp.rint, lax.sqrt),
}
# These may be a few units in the last place apart.
APPROXIMATE = {
    **of_first(lax.exp, lax.exp2, lax.log, jnp.log2, lax.log1p, lax.rsqrt, lax.logistic, lax.tanh, lax.erf),
    **of_first(lax.sin, lax.cos, lax.tan),
    **of_both(lax.pow, *[lax.atan2] * SINCE_0_11),
}


def operands(name):
    """Two arrays: every pair of awkward values, and then random ones, with small integers among them."""
    dtype, random, size = jnp.dtype(name), np.random.default_rng(7), np.prod(SHAPE)
    if name in INTEGERS:
        info = ml_dtypes.iinfo(dtype)
        awkward = [0, 1, 2, 3, -1, -2, 41, 31, 32, 33, info.bits - 1, info.bits, info.min, info.max, info.min + 1]
        drawn = random.integers(info.min, info.max, (2, size), endpoint=True) >> random.integers(0, info.bits, size)
    else:
        most = float(ml_dtypes.finfo(dtype).max)
        awkward = [
            0.0,
            -0.0,
            0.5,
            -0.5,
            1,
            -1,
            1.5,
            2,
            2.5,
            -3,
            8,
            41,
            10000,
            2**31,
            most,
            -most,
            np.inf,
            -np.inf,
            np.nan,
        ]
        drawn = random.standard_normal((2, size)) * 4.0 ** random.integers(-2, 3, (2, size))
    pairs = np.array(list(itertools.product(awkward, repeat=2))).T
    drawn[:, : pairs.shape[1]] = pairs
    with np.errstate(all="ignore"):
        return tuple(drawn.astype(dtype).reshape(2, *SHAPE))


def on_tiles(functions, expected, a, b):
    def kernel(x, y, *outputs):
        for output, function in zip(outputs, functions, strict=True):
            output[...] = function(x[...], y[...])

    return tpusim.pallas.run(pl.pallas_call(kernel, out_shape=expected), a, b, check=False).output


def on_scalars(functions, expected, a, b):
    def kernel(x, y, *outputs):
        @pl.loop(0, SCALARS)
        def _(i):
            for output, function in zip(outputs, functions, strict=True):
                output[i] = function(x[i], y[i])

    smem = pl.BlockSpec(memory_space=pltpu.SMEM)
    call = pl.pallas_call(kernel, out_shape=expected, in_specs=[smem] * 2, out_specs=[smem] * len(expected))
    return tpusim.pallas.run(call, a, b, check=False).output


def differing(got, expected, units):
    """Subnormals count as zero in 32-bit arithmetic, as on the host and on a TPU, and in what is approximate."""
    if not jnp.issubdtype(expected.dtype, jnp.floating):
        return np.asarray(got) != np.asarray(expected)
    info = ml_dtypes.finfo(expected.dtype)
    smallest = 2 * float(info.smallest_normal if units else np.finfo(np.float32).smallest_normal)
    got, expected = (np.asarray(array).astype(np.float64) for array in (got, expected))
    return ~np.isclose(got, expected, rtol=units * float(info.eps), atol=smallest, equal_nan=True)


def on_host(functions, a, b):
    return jax.jit(lambda x, y: [function(x, y) for function in functions.values()])(a, b)


def check(run, functions, a, b, units=0, reference=on_host):
    if run is on_scalars:
        a, b = a.ravel()[:SCALARS], b.ravel()[:SCALARS]
    expected = reference(functions, a, b)
    faults = []
    for name, got, wanted in zip(functions, run(functions.values(), expected, a, b), expected, strict=True):
        if (wrong := differing(got, wanted, units)).any():
            x, y, ours, theirs = (np.asarray(array)[wrong][0] for array in (a, b, got, wanted))
            faults.append(f"{name}({x}, {y}) is {ours}, not {theirs}; {wrong.sum()} differ")
    assert not faults, "\n".join(faults)


def check_constants(run, functions, constants, a, b):
    constants = np.array(constants).astype(a.dtype)

    def reference(_, x, y):
        """The host gets each constant as an array, or it would turn a division into a product."""
        compiled = jax.jit(lambda x, c: [function(x, c) for function in functions.values()])
        return [result for constant in constants for result in compiled(x, np.full_like(x, constant))]

    fixed = {
        f"{name} by {constant}": lambda x, _, function=function, constant=constant: function(x, constant)
        for constant in constants
        for name, function in functions.items()
    }
    check(run, fixed, a, b, reference=reference)


def cases(tiles, scalars):
    return pytest.mark.parametrize(
        ("dtype", "run"), [(t, on_tiles) for t in tiles] + [(t, on_scalars) for t in scalars]
    )


@cases(tiles=INTEGERS[:8], scalars=["int32", "uint32", "int8", "uint16"])
def test_integers(dtype, run):
    functions = dict(ON_INTEGERS)
    if run is on_tiles and dtype != "int4":  # where the host of JAX 0.10 miscounts
        functions |= of_first(lax.population_count)
    if dtype in ("int32", "int16", "int8"):
        functions |= of_first(lax.abs)
    if SINCE_0_11 and dtype.endswith("32"):
        functions["mulhi"] = lax.mulhi
    check(run, functions, *operands(dtype))


@cases(tiles=["int32", "uint8"], scalars=["uint32", "int8"])
def test_integer_constants(dtype, run):
    functions = of_both(lax.div, lax.rem, lax.lt, lax.shift_left, lax.shift_right_arithmetic, lax.shift_right_logical)
    check_constants(run, functions, [0, 3, 8, 32, -1], *operands(dtype))


@cases(tiles=[*FLOATS[:4], "float4_e2m1fn"], scalars=["float32"])
def test_floats(dtype, run):
    check(run, ON_FLOATS, *operands(dtype))


@pytest.mark.parametrize("dtype", FLOATS[:2])
def test_float_constants(dtype):
    functions = of_both(lax.div, lax.rem, lax.mul, lax.max)
    check_constants(on_tiles, functions, [0, 41, 0.25, np.inf, np.nan], *operands(dtype))


@pytest.mark.parametrize("dtype", FLOATS[:3])
def test_functions(dtype):
    def in_f32(functions, a, b):
        return [np.asarray(result).astype(dtype) for result in on_host(functions, wide(a), wide(b))]

    with np.errstate(all="ignore"):
        check(on_tiles, APPROXIMATE, *operands(dtype), units=16 if dtype == "float32" else 2, reference=in_f32)


def test_compound_functions():
    functions = of_both(jnp.floor_divide, jnp.mod, lax.nextafter) | of_first(lax.sign, lax.square, lax.is_finite)
    for exponent, mantissa in [(8, 7), (5, 10), (4, 3), (8, 0), (5, 23)] * SINCE_0_11:
        functions[f"e{exponent}m{mantissa}"] = lambda a, b, e=exponent, m=mantissa: lax.reduce_precision(a, e, m)
    check(on_tiles, functions, *operands("float32"))


@cases(tiles=[*FLOATS, "float8_e8m0fnu", *INTEGERS], scalars=["float32", "uint32", "int8"])
def test_conversions(dtype, run):
    def is_lowered(target):
        """Mosaic has no cast between two floats of one width."""
        return "float" not in target or "float" not in dtype or jnp.finfo(target).bits != jnp.finfo(dtype).bits

    def by_way_of_f32(functions, a, b):
        """The host takes the largest fp4 for an infinity when it makes an integer of it."""
        return on_host(functions, wide(a) if dtype == "float4_e2m1fn" else a, b)

    targets = filter(is_lowered, [*FLOATS, "float8_e8m0fnu", *INTEGERS, "bool"])
    if dtype not in ("float32", "bfloat16", "int32", "uint32"):
        targets = filter(is_lowered, ["float32", "bfloat16", "int32", "uint8", "int4", "bool"])
    functions = {target: lambda a, b, target=target: lax.convert_element_type(a, target) for target in targets}
    check(run, functions, *operands(dtype), reference=by_way_of_f32)
