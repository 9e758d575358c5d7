"""Kernels that talk between chips give the values of JAX's collectives, and their faults are found."""

import functools
import re
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import ring_kernels as kernels
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from ring_kernels import DMA, HBM, REGULAR, ahead, like, on_mesh

import tpusim
import tpusim.pallas
from support import check, normal, place, spec

X = normal(0, 32, 256, dtype=np.float32)


def by_jax(collective, x, count=4):
    """Under vmap, JAX's collectives need no devices."""
    out = jax.vmap(collective, axis_name="x")(x.reshape(count, -1, *x.shape[1:]))
    return out.reshape(-1, *out.shape[2:])


def shifted(x):
    return lax.ppermute(x, "x", [(chip, (chip + 1) % 4) for chip in range(4)])


@pytest.mark.parametrize(
    ("kernel", "collective", "x"),
    [
        (kernels.permute, shifted, X),
        (kernels.all_gather, lambda x: lax.all_gather(x, "x"), X),
        (kernels.all_reduce, lambda x: lax.psum(x, "x"), X),
        (kernels.reduce_scatter, lambda x: lax.psum_scatter(x, "x"), normal(1, 16, 16, 256, dtype=np.float32)),
    ],
)
def test_a_ring_kernel_matches_the_collective(kernel, collective, x):
    result = check(on_mesh(kernel), [x], by_jax(collective, x), 1e-6)
    assert result.reports[0]["slice"]["name"] == "v5e-4"
    assert tpusim.pallas.run(on_mesh(kernel), spec(*x.shape)).time_us == result.time_us


@pytest.mark.parametrize(
    "address",
    [
        lambda: {"device_id": (lax.axis_index("y"), ahead(1))},
        lambda: {"device_id": {"x": ahead(1)}},
        lambda: {"device_id": {("y", "x"): 4 * lax.axis_index("y") + ahead(1)}},
        lambda: {"device_id": 4 * lax.axis_index("y") + ahead(1), "device_id_type": pl.DeviceIdType.LOGICAL},
    ],
)
def test_each_form_of_device_id_reaches_its_chip(address):
    both = jax.P("x", "y")
    check(on_mesh(functools.partial(kernels.permute, address=address), both, both, y=2, x=4), [X], np.roll(X, 8, 0), 0)


def test_a_copy_whose_size_comes_to_nothing_is_skipped():
    def kernel(x_ref, o_ref, semaphores):
        for start in map(jnp.int32, (0, 8)):
            rows = pl.ds(start, lax.select(start < 8, 8, 0))
            copy = kernels.send(x_ref.at[rows], o_ref.at[rows], semaphores)
            copy.start()
            copy.wait()

    call = pl.pallas_call(kernel, spec(8, 256), in_specs=[HBM], out_specs=HBM, scratch_shapes=[DMA((2,))])
    check(on_mesh(call), [X], np.roll(X, 8, 0), 0)


def test_a_mesh_of_one_chip_sends_to_itself():
    check(on_mesh(kernels.permute, x=1), [X], X, 0)


def test_a_semaphore_is_read_and_an_index_map_knows_its_chip():
    def kernel(x_ref, o_ref, counter, done):
        pl.semaphore_signal(counter, lax.axis_index("x") + 1, device_id={"x": ahead(1)})
        pl.semaphore_signal(done, device_id={"x": ahead(1)})
        pl.semaphore_wait(done)
        count = pl.semaphore_read(counter)
        pl.semaphore_wait(counter, count)
        o_ref[...] = x_ref[...] + count

    own_rows = pl.BlockSpec((8, 256), lambda _: (lax.axis_index("x"), 0))
    call = pl.pallas_call(kernel, spec(8, 256), grid=(1,), in_specs=[own_rows], scratch_shapes=[REGULAR] * 2)
    check(on_mesh(call, jax.P()), [X], X + np.repeat([4, 1, 2, 3], 8)[:, None], 0)


def test_the_cores_of_several_chips_signal_each_other():
    def swap(x_ref, o_ref, semaphores, ready):
        core = lax.axis_index("core")
        partner = {"x": ahead(1), "core": 1 - core}
        pl.semaphore_signal(ready, device_id={"core": 1 - core})
        pl.semaphore_wait(ready)
        halves = x_ref.at[pl.ds(8 * core, 8)], o_ref.at[pl.ds(8 * (1 - core), 8)]
        pltpu.async_remote_copy(*halves, semaphores.at[0], semaphores.at[1], device_id=partner).wait()

    def shard(x):
        is_old = not hasattr(pltpu, "TensorCoreMesh")
        cores = pltpu.create_tensorcore_mesh("core") if is_old else pltpu.TensorCoreMesh(axis_name="core")
        return pl.kernel(swap, out_type=like(x), mesh=cores, scratch_types=[DMA((2,)), REGULAR])(x)

    check(on_mesh(shard, x=2), [X], X.reshape(4, 8, 256)[::-1].reshape(X.shape), 0, chip="v5p")


def test_a_write_into_a_slot_that_is_still_in_use_is_a_race_at_its_line():
    racy = on_mesh(functools.partial(kernels.all_reduce, waits_for_room=False))
    with pytest.raises(tpusim.KernelFault, match="race") as fault:
        tpusim.pallas.run(racy, X)
    assert place(kernels.all_reduce, "# the write") in str(fault.value)


@pytest.mark.parametrize("waits_for_a_later_one", [False, True])
def test_overwriting_a_source_is_a_fault_unless_a_later_dma_has_ended(waits_for_a_later_one):
    def kernel(x_ref, o_ref, kept, later, buffer, semaphores):
        buffer[...] = jnp.ones_like(buffer)
        remote = kernels.send(x_ref, o_ref, semaphores)
        local = pltpu.async_copy(buffer, kept, semaphores.at[1])  # the read
        remote.start()
        if waits_for_a_later_one:
            pltpu.sync_copy(x_ref, later)
        remote.wait_send()
        buffer[...] = jnp.zeros_like(buffer)  # the write
        remote.wait_recv()
        local.wait()

    options = {"in_specs": [HBM], "out_specs": [HBM] * 3, "scratch_shapes": [pltpu.VMEM((8, 256), X.dtype), DMA((2,))]}
    message = f"{re.escape(place(kernel, '# the write'))}: race.*{re.escape(place(kernel, '# the read'))}"
    with pytest.warns(match=message) if waits_for_a_later_one else pytest.raises(tpusim.KernelFault, match=message):
        tpusim.pallas.run(on_mesh(pl.pallas_call(kernel, [spec(8, 256)] * 3, **options)), X)


def test_a_signal_that_nobody_takes_is_named():
    def kernel(x_ref, o_ref, ready):
        pl.semaphore_signal(ready, device_id={"x": ahead(1)})  # in vain
        o_ref[...] = x_ref[...]

    with pytest.raises(tpusim.KernelFault, match=re.escape(place(kernel, "# in vain")) + ": nobody takes this signal"):
        tpusim.pallas.run(on_mesh(pl.pallas_call(kernel, spec(8, 256), scratch_shapes=[REGULAR])), X)


def test_an_input_may_be_the_scratch_that_other_chips_write():
    def relay(x_ref, inbox_ref, o_ref, semaphores):
        copy = kernels.send(x_ref, inbox_ref, semaphores)
        copy.start()
        copy.wait()
        pltpu.sync_copy(inbox_ref, o_ref)

    call = pl.pallas_call(relay, spec(8, 256), in_specs=[HBM] * 2, scratch_shapes=[DMA((2,))])
    with warnings.catch_warnings(action="error"):
        check(on_mesh(lambda x: call(x, pl.empty(x.shape, x.dtype))), [X], np.roll(X, 8, 0), 0)
    with pytest.warns(UserWarning, match="relay writes to its input inbox, which on a TPU overwrites the caller's"):
        check(on_mesh(call), [X, -X], np.roll(X, 8, 0), 0)


def test_a_deadlock_names_the_line_that_waits():
    def kernel(x_ref, o_ref, ready):
        pl.when(lax.axis_index("x") > 0)(lambda: pl.semaphore_signal(ready, device_id={"x": ahead(1)}))
        pl.semaphore_wait(ready)  # for ever
        o_ref[...] = x_ref[...]

    with pytest.raises(tpusim.KernelFault, match="deadlock") as fault:
        tpusim.pallas.run(on_mesh(pl.pallas_call(kernel, spec(8, 256), scratch_shapes=[REGULAR])), X)
    assert place(kernel, "# for ever") in str(fault.value)
    assert "chip 1" in str(fault.value)


@pytest.mark.parametrize(
    ("target", "named"), [(lambda: lax.axis_index("x") + 1, "4"), (lambda: lax.axis_index("x") - 1, "-1")]
)
def test_a_target_out_of_range_is_named(target, named):
    kernel = functools.partial(kernels.permute, address=lambda: {"device_id": (target(),)})
    with pytest.raises(
        tpusim.KernelFault, match=re.escape(place(kernels.permute, "# the start")) + f".*chip.* {named}"
    ):
        tpusim.pallas.run(on_mesh(kernel), X)


def test_a_kernel_may_be_only_a_barrier():
    kept = pltpu.CompilerParams(collective_id=0, has_side_effects=True)
    meet = pl.pallas_call(kernels.meet_neighbours, (), compiler_params=kept)
    result = check(on_mesh(lambda x: (meet(), x)[1]), [X], X, 0)
    assert result.reports[0]["bound"] == "chip_wait"


def test_a_barrier_needs_a_collective_id():
    def kernel(x_ref, o_ref):
        kernels.meet_neighbours()
        o_ref[...] = x_ref[...]

    with pytest.raises(tpusim.InputError, match=r"get_barrier_semaphore\(\) without a collective_id"):
        tpusim.pallas.run(on_mesh(pl.pallas_call(kernel, spec(8, 256))), X)


def test_a_collective_id_needs_a_barrier_on_the_chip():
    call = pl.pallas_call(lambda x, o: o.__setitem__(..., x[...]), spec(8, 256), compiler_params=kernels.WITH_BARRIER)
    with pytest.warns(tpusim.CompilerWarning, match=r"collective_id without get_barrier_semaphore\(\)"):
        check(on_mesh(call), [X], X, 0)
