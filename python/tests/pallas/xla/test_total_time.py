"""`total_us`: the groups that XLA's operations form, and their times against the chip's limits."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl

from support import spec
from tpusim import _shipping
from tpusim.pallas import run
from tpusim.pallas.xla import formulas

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
HBM_BYTES_PER_US, FLOPS_PER_US = 819e3, 197e6  # as published for v5e
MIB = 2**20


def half(*shape):
    return spec(*shape, dtype=jnp.bfloat16)


X = half(4096, 4096)  # 32 MiB
SMALL = spec(16, 128)


def copy(x):
    return pl.pallas_call(lambda x_ref, o_ref: o_ref.__setitem__(..., x_ref[...]), spec(*x.shape, dtype=x.dtype))(x)


def kinds(fn, *args):
    return [(operation["kind"], operation["count"]) for operation in run(fn, *args).operations]


def rotate_halves(x):
    low, high = jnp.split(x, 2, -1)
    return jnp.concatenate([-high, low], -1) * 3


@pytest.mark.parametrize(
    ("fn", "args", "kind", "mib"),
    [
        (lambda x: jnp.maximum(x * 2 + 1, 0) * x, [X], "elementwise", 64),
        (lambda x, bias: (x + bias).astype(jnp.float32), [X, half(4096)], "elementwise", 96),
        (lambda x: x.T, [X], "transpose", 64),
        (lambda x: (x * 3).swapaxes(1, 2).swapaxes(2, 3), [half(4, 1024, 32, 128)], "elementwise", 64),
        (lambda x: x.mean(1), [X], "reduction", 32),
        (lambda x: x.sum(0), [half(4, 2048, 2048)], "reduction", 40),
        (lambda x: jnp.pad(x, ((0, 4096), (0, 0))), [X], "copy", 96),
        (lambda x: x[:2048], [X], "copy", 32),
        (lambda x: x[:, 0], [half(131072, 128)], "reduction", 32),
        (lambda x: jnp.repeat(x, 4, axis=1), [half(8, 4, 1024, 128)], "copy", 40),
        (rotate_halves, [X], "elementwise", 64),
        (lambda x, part: lax.dynamic_update_slice(x, part, (8, 0)), [half(65536, 4096), X], "copy", 64),
        (lambda a, b: jnp.einsum("sd,sd->s", a, b), [X, X], "reduction", 64),
        (lambda x, v: x @ v, [X, half(4096)], "product", 32),
    ],
)
def test_one_pass_over_memory(fn, args, kind, mib):
    result = run(fn, *args)
    assert [operation["kind"] for operation in result.operations] == [kind]
    assert 1 < result.total_us / (mib * MIB / HBM_BYTES_PER_US) < 1.45


@pytest.mark.parametrize(
    ("fn", "args", "flops"),
    [
        (lambda a, b, bias: jax.nn.gelu(a @ b + bias), [X, X, half(4096)], 2 * 4096**3),
        (lambda a, b: jnp.einsum("km,nk->nm", a, b), [X, X], 2 * 4096**3),
        (lambda a, b: jnp.einsum("bmk,bkn->bmn", a, b), [half(8, 2048, 2048)] * 2, 16 * 2048**3),
        (lambda x, w: lax.conv(x, w, (1, 1), "SAME"), [half(4, 512, 64, 128), half(512, 512, 3, 3)], 18 * 2**33),
    ],
)
def test_a_large_product_runs_near_the_peak(fn, args, flops):
    result = run(fn, *args)
    assert [operation["kind"] for operation in result.operations] == ["product"]
    assert 1 < result.total_us / (flops / FLOPS_PER_US) < 1.25


def test_rows_are_gathered_and_scattered_without_a_pass_over_the_table():
    table, ids, least_us = half(2**18, 4096), spec(4096, dtype=jnp.int32), 64 * MIB / HBM_BYTES_PER_US
    assert 1 < run(lambda table, ids: table[ids], table, ids).total_us / least_us < 1.6
    assert 1.5 < run(lambda table, ids, x: table.at[ids].add(x), table, ids, X).total_us / least_us < 2.4


def test_reshapes_undone_transposes_and_dead_code_cost_nothing():
    def fn(x):
        jnp.sort(jnp.exp(x))
        return copy(x.T.T.reshape(2, 8, 128)[None] * 1).reshape(16, 128)

    result = run(fn, SMALL)
    assert (result.total_us, result.operations, result.untimed) == (result.time_us, [], [])


def test_an_argument_lies_with_its_lanes_full():
    narrow = spec(4, 256, 64)
    assert kinds(lambda x: copy(x.swapaxes(1, 2)), narrow) == []
    assert kinds(lambda x: copy(x).swapaxes(1, 2), narrow) == [("copy", 1), ("transpose", 1)]


def test_the_padding_of_short_rows_is_transferred():
    assert run(jnp.exp, half(*[64] * 4)).total_us == pytest.approx(2 * run(jnp.exp, X).total_us, rel=0.1)


def test_nothing_fuses_across_a_kernel():
    result = run(lambda x: jnp.exp(copy(jnp.sin(x) + 1)), SMALL)
    assert [operation["name"] for operation in result.operations] == ["sin, add [16, 128]", "exp [16, 128]"]
    assert result.total_us == pytest.approx(result.time_us + sum(op["time_us"] for op in result.operations))
    assert {key: result.document[key] for key in ("total_us", "operations", "untimed")} == dict(
        total_us=result.total_us, operations=result.operations, untimed=[]
    )


def test_a_cheap_shared_value_is_computed_again_and_a_costly_one_stored():
    assert kinds(jax.nn.softmax, SMALL) == [("reduction", 1), ("reduction", 1), ("elementwise", 1)]
    assert kinds(lambda a, b: ((a * b).sum(0), (a * b).max(1)), SMALL, SMALL)[0] == ("elementwise", 1)


def test_slices_of_slices_are_stored_before_they_multiply():
    result = run(lambda x: lax.associative_scan(jnp.add, x), half(1024, 256))
    assert result.untimed == []
    assert result.total_us < 20 * run(jnp.exp, half(1024, 256)).total_us


def test_a_small_array_stays_in_vmem_between_fusions():
    looped = run(lambda x: lax.fori_loop(0, 100, lambda _, x: x * 2, x), spec(512, 512))
    assert 0 < looped.total_us < 100 * MIB / HBM_BYTES_PER_US


def test_loops_count_by_their_trips():
    looped = run(lambda x: lax.fori_loop(0, 1000, lambda _, x: jnp.exp(x), x), X)
    assert looped.total_us == pytest.approx(1000 * run(jnp.exp, X).total_us)
    assert kinds(lambda x, n: lax.fori_loop(0, n + 1, lambda _, x: jnp.exp(x), x), SMALL, np.array(6)) == [
        ("elementwise", 7)
    ]
    around_kernel = lambda x, n: lax.fori_loop(0, n, lambda _, x: copy(jnp.exp(x)), x)  # noqa: E731
    assert kinds(lambda x, n: around_kernel(around_kernel(x, n), 2), SMALL, np.array(3)) == [("elementwise", 5)]


def test_only_the_branch_that_is_taken_counts():
    def fn(x, which):
        return lax.switch(which, [jnp.exp, lambda x: x, lambda x: x @ x], x)

    taken = [kinds(fn, spec(128, 128), np.array(which)) for which in range(3)]
    assert taken == [[("elementwise", 1)], [], [("product", 1)]]


def test_what_is_not_timed_is_named():
    def fn(x, which):
        x = lax.while_loop(lambda x: x.max() > 1, jnp.sqrt, lax.sort(x * 2))
        return lax.cond(which, jnp.exp, jnp.sin, x)

    result = run(fn, SMALL, spec(dtype=bool))
    assert result.untimed == ["sort", "while (after its first trip)", "cond (its branch is not known)"]
    assert {operation["name"].split()[0] for operation in result.operations} >= {"mul", "sqrt"}


def test_groups_are_timed_on_demand_and_equal_ones_once(monkeypatch):
    sources, time_here = [], _shipping.time_here

    def noting(job, **options):
        with open(job["kernel"]) as file:
            sources.append(file.read())
        return time_here(job, **options)

    def layers(secret):
        for _ in range(3):
            secret = copy(jax.jit(jax.named_call(jnp.exp, name="secret\nassert False"))(secret))
        return secret

    monkeypatch.setattr(_shipping, "time_here", noting)
    result = run(layers, SMALL)
    assert "exp x3" in repr(result)
    assert sources == []
    assert result.total_us > result.time_us
    assert [operation["count"] for operation in result.operations] == [3]
    assert len(sources) == 1
    assert "secret" not in sources[0]


def test_every_formula_compiles():
    def fn(x, n):
        for name in formulas.NAMES:
            if (function := getattr(lax, name, None)) is None or name in ("reduce_precision", "clamp"):
                continue
            on_integers = name.startswith("shift") or name in ("population_count", "clz")
            operands = [n if on_integers else x] * (1 + ("{1}" in formulas.formula(name, ["f32"] * 2).text))
            x = x + function(*operands)
        return jnp.cumsum(jnp.clip(x, 0, 1) ** -3, 1), (~(n > 0) | (n // n < 3)) ^ (n == 1), x.argmax(1)

    assert run(fn, SMALL, spec(16, 128, dtype=jnp.uint8)).untimed == []


@pytest.mark.parametrize("seed", range(6))
def test_random_programs_of_awkward_shapes_are_timed_whole(seed):
    rng = np.random.default_rng(seed)

    def step(x):
        dim = int(rng.integers(x.ndim))
        return rng.choice(
            [
                lambda: x.transpose(rng.permutation(x.ndim)),
                lambda: x.reshape(rng.permutation(x.shape)),
                lambda: x.reshape(-1, x.shape[-1]),
                lambda: x * x.max(dim, keepdims=True),
                lambda: x.astype(rng.choice(["bfloat16", "int8", "float32", "bool", "int32"])),
                lambda: jnp.concatenate([x, jnp.flip(x, dim)], dim),
                lambda: lax.slice_in_dim(x, 0, (x.shape[dim] + 1) // 2, axis=dim),
                lambda: jnp.tensordot(x, jnp.ones((x.shape[dim], 70), x.dtype), (dim, 0)),
                lambda: jnp.where(lax.broadcasted_iota(int, x.shape, dim) > 2, x, x[..., :1]),
                lambda: jnp.take(x, jnp.arange(5), dim),
            ]
        )()

    def fn(x):
        for _ in range(8):
            x = step(x)
        return x + x

    result = run(fn, half(*rng.choice([1, 3, 20, 128, 300], 3)), chip=["v4", "v5e", "v7x"][seed % 3])
    assert result.untimed == []
    assert result.total_us > 0
