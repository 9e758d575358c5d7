"""The code around the kernels under shard_map: shards, collectives, control flow that differs by chip, and time."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import ring_kernels as kernels
from jax import P, lax
from ring_kernels import on_mesh

import tpusim
import tpusim.pallas
from support import check, normal, spec
from tpusim import _executable

X = normal(0, 32, 128, dtype=np.float32)
BY_CHIP = np.repeat(np.arange(4), 8)[:, None]


def test_a_call_takes_the_time_of_its_slowest_chip():
    trips = np.array([1, 900, 30, 2])
    result = check(on_mesh(kernels.repeated), [trips, X], X + np.repeat(trips, 8)[:, None], 1e-5)
    slowest = tpusim.pallas.run(kernels.repeated, trips[1:2], spec(8, 128))
    assert len(result.calls) == 1
    assert result.time_us == slowest.time_us
    assert tpusim.pallas.run(on_mesh(kernels.repeated), trips, spec(32, 128)).time_us == slowest.time_us


def test_chips_that_all_do_the_same_are_timed_as_one():
    result = tpusim.pallas.run(on_mesh(kernels.doubled, x=256), spec(2048, 128))
    assert result.output.shape == (2048, 128)
    assert "mesh" not in result.reports[0]["job"]
    assert result.time_us == tpusim.pallas.run(kernels.doubled, spec(8, 128)).time_us


def test_specs_over_several_axes_and_nested_maps():
    def inner(x):
        return kernels.doubled(x) + lax.axis_index(("y", "x"))

    flat = on_mesh(inner, P(("y", "x")), P(("y", "x")), x=2, y=2)
    nested = jax.shard_map(
        jax.shard_map(inner, in_specs=P("x"), out_specs=P("x"), axis_names={"x"}, check_vma=False),
        mesh=kernels.mesh_of(x=2, y=2),
        in_specs=P("y"),
        out_specs=P("y"),
        axis_names={"y"},
        check_vma=False,
    )
    check(lambda x: (flat(x), nested(x)), [X], [2 * X + BY_CHIP] * 2, 0)


def test_branches_and_loops_may_differ_by_chip():
    def shard(x):
        me = lax.axis_index("x")
        x = lax.cond(me % 2 == 1, kernels.doubled, lambda x: x + 1, x)
        return lax.while_loop(lambda s: s[0] < me, lambda s: (s[0] + 1, kernels.doubled(s[1])), (0, x))[1]

    result = check(on_mesh(shard), [X], np.where(BY_CHIP % 2, 2 * X, X + 1) * 2.0**BY_CHIP, 0)
    assert len(result.calls) == 1 + 3


def test_a_ring_of_kernels_and_permutations_under_scan_and_grad():
    twice = jax.custom_vjp(kernels.doubled)
    twice.defvjp(lambda x: (kernels.doubled(x), None), lambda _, g: (kernels.doubled(g),))

    def shard(x):
        def step(x, _):
            return lax.ppermute(twice(x), "x", [(chip, (chip + 1) % 4) for chip in range(4)]), None

        return lax.scan(step, x, length=3)[0]

    result = check(jax.grad(lambda x: (on_mesh(shard)(x) * X).sum()), [X], 8 * np.roll(X, -24, 0), 0)
    assert [group["count"] for group in result.operations if group["kind"] == "collective"] == [3, 3]


def test_collectives_give_what_they_do_under_vmap():
    def shard(x):
        return (
            lax.psum(x, ("x", "y")),
            lax.pmean(x, "y"),
            lax.pmax(x, "x") - lax.pmin(x, "y"),
            lax.all_gather(x, "x", axis=1),
            lax.all_gather(x, "y", axis=1, tiled=True),
            lax.psum_scatter(x, "y", scatter_dimension=1, tiled=True),
            lax.psum_scatter(x, "x"),
            lax.all_to_all(x, "y", 1, 0, tiled=True),
            lax.all_to_all(x, "x", 0, 1),
            lax.ppermute(x, "y", [(0, 2), (1, 0), (2, 3), (3, 1)]),
            jax.vmap(lambda row: lax.psum(row, ("x", "rows")), axis_name="rows")(x),
        )

    x = normal(1, 2, 4, 2, 8, dtype=np.float32)
    mapped = on_mesh(lambda x: [y[None, None] for y in shard(x[0, 0])], P("x", "y"), P("x", "y"), x=2, y=4)
    check(mapped, [x], jax.vmap(jax.vmap(shard, axis_name="y"), axis_name="x")(x), 1e-6)


def test_collectives_among_some_of_the_chips():
    def shard(x):
        me = lax.axis_index("x")
        sizes, places = jnp.int32(me > jnp.arange(4)), jnp.full(4, me)  # one element to each chip before this one
        return (
            lax.psum(x, "x", axis_index_groups=[[0, 3], [1, 2]]),
            lax.ppermute(x, "x", [(0, 1), (1, 3)]),
            lax.ragged_all_to_all(x, jnp.zeros(4, x.dtype), 0 * sizes, sizes, places, 1 - sizes, axis_name="x"),
        )

    ragged = np.triu(np.tile([1, 2, 4, 8], (4, 1)), 1).ravel()
    check(on_mesh(shard), [np.array([1, 2, 4, 8])], [np.array([9, 6, 6, 9]), np.array([0, 1, 0, 2]), ragged], 0)


def test_explicit_and_checked_types_need_no_devices():
    mesh = jax.sharding.AbstractMesh((4,), ("x",), (jax.sharding.AxisType.Explicit,))

    def shard(x):
        out = jax.ShapeDtypeStruct(x.shape, x.dtype, manual_axis_type=jax.typeof(x).manual_axis_type)
        copy = jax.experimental.pallas.pallas_call(lambda x_ref, o_ref: o_ref.__setitem__(..., x_ref[...]), out)
        return lax.psum(jnp.where(x > 0, copy(x), 0), "x")

    def function(x):
        with jax.sharding.use_abstract_mesh(mesh):
            x = jnp.tanh(jax.sharding.reshard(x, P("x")))
            return jax.shard_map(shard, out_specs=P())(x) + x.sum(0)

    y = np.tanh(X)
    check(function, [X], np.maximum(y, 0).reshape(4, 8, 128).sum(0) + y.sum(0), 1e-5)


def links_us(*arguments):
    return _executable.query(["collective", *arguments])["time_us"]


def test_the_total_counts_collectives_on_the_links_of_their_axis():
    def shard(x):
        return lax.psum(kernels.doubled(lax.all_gather(x, "y", tiled=True)), "x")

    result = tpusim.pallas.run(on_mesh(shard, P("y"), P(), x=2, y=4), spec(1024, 512), chip="v6e-16")
    machine = [str(1024 * 512 * 4), "--set=slice=v6e-16", "--set=mesh.x=2", "--set=mesh.y=4"]
    times = [links_us("all_gather", *machine, "--along=y"), links_us("all_reduce", *machine, "--along=x")]
    assert [group["time_us"] for group in result.operations if group["kind"] == "collective"] == times
    assert result.total_us >= result.time_us + sum(times)
    assert result.untimed == []


def test_a_permutation_takes_as_long_as_the_kernel_that_does_it():
    x = spec(4 * 8192, 128)
    by_xla = tpusim.pallas.run(on_mesh(lambda x: lax.ppermute(x, "x", [(n, (n + 1) % 4) for n in range(4)])), x)
    assert by_xla.total_us == pytest.approx(tpusim.pallas.run(on_mesh(kernels.permute), x).time_us, rel=0.03)


def test_tuning_times_calls_on_a_mesh_as_run_does():
    def make(block_rows):
        scatter = functools.partial(kernels.reduce_scatter, block_rows=block_rows)
        return on_mesh(lambda x: kernels.doubled(scatter(x)), x=2)

    x = spec(4, 256, 256)
    sweep = tpusim.pallas.tune(make, {"block_rows": [8, 128]}, x, slice="v5e-8", rank_by="total_us", jobs=1)
    assert sweep.best["values"] == {"block_rows": 128}
    assert sweep.best["total_us"] == pytest.approx(tpusim.pallas.run(make(128), x, slice="v5e-8").total_us, rel=0.01)


def only_on_chip_0(function):
    return on_mesh(lambda x: lax.cond(lax.axis_index("x") == 0, function, lambda x: x, x))


PARTLY_MAPPED = jax.shard_map(
    kernels.doubled,
    mesh=kernels.mesh_of(x=2, y=2),
    in_specs=P("x"),
    out_specs=P("x"),
    axis_names={"x"},
    check_vma=False,
)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (on_mesh(kernels.doubled, x=8), {"chip": "v5e-4"}, r"v5e-4 has 4 chips, and cannot hold the mesh \(x: 8\)"),
        (kernels.doubled, {"chip": "v5e-3"}, "^there is no slice named 'v5e-3'"),
        (on_mesh(kernels.doubled, x=2, y=256), {}, r": the mesh \(x: 2, y: 256\) has more than the 256 chips"),
        (kernels.doubled, {"chip": "v6e", "slice": "v5e-4"}, "v5e-4 is not made of v6e chips"),
        (PARTLY_MAPPED, {}, "cannot partition a kernel by itself along the mesh's axis 'y'"),
        (only_on_chip_0(lambda x: lax.psum(x, "x")), {}, "psum would wait for ever for chip 1"),
        (only_on_chip_0(kernels.permute), {}, "pass_on uses the mesh, and is not supported in a branch"),
    ],
)
def test_what_cannot_run_is_refused_by_name(function, options, message):
    with pytest.raises(tpusim.InputError, match=message):
        tpusim.pallas.run(function, X, **options)
