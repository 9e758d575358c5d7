"""Collectives as Pallas kernels, each for use under a shard_map over the axis "x"."""

import functools

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

HBM = pl.BlockSpec(memory_space=pl.ANY)
ROWS = jax.P("x")
DMA, REGULAR = pltpu.SemaphoreType.DMA, pltpu.SemaphoreType.REGULAR
WITH_BARRIER = pltpu.CompilerParams(collective_id=0)


def mesh_of(**axes):
    """It is abstract, so it needs no devices."""
    return jax.sharding.AbstractMesh(tuple(axes.values()), tuple(axes), (jax.sharding.AxisType.Auto,) * len(axes))


def on_mesh(body, in_specs=ROWS, out_specs=ROWS, **axes):
    mesh = mesh_of(**axes or {"x": 4})
    return jax.shard_map(body, mesh=mesh, in_specs=in_specs, out_specs=out_specs, check_vma=False)


def like(x, shape=None):
    return jax.ShapeDtypeStruct(shape or x.shape, x.dtype)


def ahead(steps):
    count = lax.axis_size("x")
    return lax.rem(lax.axis_index("x") + count + steps, count)


def send(source, target, semaphores, steps=1):
    return pltpu.make_async_remote_copy(
        source, target, semaphores.at[0], semaphores.at[1], device_id={"x": ahead(steps)}
    )


def meet_neighbours():
    barrier = pltpu.get_barrier_semaphore()
    for steps in (-1, 1):
        pl.semaphore_signal(barrier, device_id={"x": ahead(steps)})
    pl.semaphore_wait(barrier, 2)


def permute(x, address=lambda: {"device_id": {"x": ahead(1)}}):
    def pass_on(x_ref, o_ref, sent, received):
        copy = pltpu.make_async_remote_copy(x_ref, o_ref, sent, received, **address())  # the copy
        copy.start()  # the start
        copy.wait_send()
        copy.wait_recv()

    return pl.pallas_call(pass_on, like(x), in_specs=[HBM], out_specs=HBM, scratch_shapes=[DMA, DMA])(x)


def all_gather(x):
    """In each step of the grid, a chip passes on the shard that it got last."""
    count = lax.axis_size("x")

    def gather(x_ref, o_ref, semaphores):
        step = pl.program_id(0)
        pl.when(step == 0)(lambda: pltpu.sync_copy(x_ref, o_ref.at[ahead(0)]))
        shard = o_ref.at[ahead(-step)]
        copy = send(shard, shard, semaphores.at[step])
        copy.start()
        copy.wait()

    options = {"in_specs": [HBM], "out_specs": HBM, "scratch_shapes": [DMA((count - 1, 2))]}
    return pl.pallas_call(gather, like(x, (count, *x.shape)), grid=(count - 1,), **options)(x)


def all_reduce(x, waits_for_room=True):
    """Every shard travels round the ring through two slots. A chip tells the one behind it when a slot is free."""
    count = lax.axis_size("x")

    def add_up(x_ref, o_ref, slots, semaphores, room):
        meet_neighbours()
        o_ref[...] = slots[0] = x_ref[...]

        @pl.loop(0, count - 1)
        def _(step):
            here, there = lax.rem(step, 2), 1 - lax.rem(step, 2)
            if waits_for_room:
                pl.semaphore_signal(room, device_id={"x": ahead(-1)})
                pl.semaphore_wait(room)
            copy = send(slots.at[here], slots.at[there], semaphores.at[step])
            copy.start()  # the write
            copy.wait()
            o_ref[...] += slots[there]

    scratch = [pltpu.VMEM((2, *x.shape), x.dtype), DMA((count - 1, 2)), REGULAR]
    return pl.pallas_call(add_up, like(x), scratch_shapes=scratch, compiler_params=WITH_BARRIER)(x)


def reduce_scatter(x, block_rows=8):
    """Half of the columns go round each way, and stay in HBM. An inner pipeline adds a chip's own part to them."""
    count, rows, width = x.shape
    block = pl.BlockSpec((block_rows, width // 2), lambda i: (i, 0))

    def add(a_ref, b_ref, o_ref):
        o_ref[...] = a_ref[...] + b_ref[...]

    def scatter(x_ref, o_ref, inbox, outbox):
        add_all = pltpu.emit_pipeline(add, grid=(rows // block_rows,), in_specs=[block] * 2, out_specs=block)
        halves = {1: pl.ds(0, width // 2), -1: pl.ds(width // 2, width // 2)}
        meet_neighbours()

        @functools.partial(pl.run_scoped, semaphores=DMA((2, count - 1, 2)))
        def _(semaphores):
            parts = {way: x_ref.at[ahead(-way), :, half] for way, half in halves.items()}
            for step in range(count - 1):
                copies = [send(parts[w], inbox.at[n, step], semaphores.at[n, step], w) for n, w in enumerate(halves)]
                for copy in copies:
                    copy.start()
                for n, (way, half) in enumerate(halves.items()):
                    copies[n].wait()
                    parts[way] = o_ref.at[:, half] if step == count - 2 else outbox.at[n]
                    add_all(inbox.at[n, step], x_ref.at[ahead(-way * (step + 2)), :, half], parts[way])

    shapes = [like(x, (rows, width)), like(x, (2, count - 1, rows, width // 2)), like(x, (2, rows, width // 2))]
    return pl.pallas_call(scatter, shapes, in_specs=[HBM], out_specs=[HBM] * 3, compiler_params=WITH_BARRIER)(x)[0]


def doubled(x):
    def double(x_ref, o_ref):
        o_ref[...] = 2 * x_ref[...]

    return pl.pallas_call(double, like(x))(x)


def repeated(trips, x):
    """Adds 1 as often as `trips` says, so its time depends on a value."""

    def count_up(trips_ref, x_ref, o_ref):
        o_ref[...] = x_ref[...]

        @pl.loop(0, trips_ref[0])
        def _(_):
            o_ref[...] += 1

    specs = [pl.BlockSpec(memory_space=pltpu.SMEM), pl.BlockSpec(memory_space=pltpu.VMEM)]
    return pl.pallas_call(count_up, like(x), in_specs=specs)(trips.astype(jnp.int32), x)
