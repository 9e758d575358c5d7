"""`tune(rank_by="total_us")`."""

import pytest
from jax.experimental import pallas as pl

import tpusim
from support import spec
from tpusim.pallas import run, tune

X = spec(2048, 1024)


def column_sums(rows):
    """The kernel takes the first rows, and leaves the others to XLA. With 0 it is all plain JAX."""

    def kernel(x_ref, o_ref):
        o_ref[...] = x_ref[...].sum(0, keepdims=True)

    def fn(x):
        return pl.pallas_call(kernel, spec(1, 1024))(x[:rows]) + (x[rows:] * x[rows:].T.sum()).sum(0)

    return fn if rows else lambda x: x.sum(0)


def test_the_total_ranks_what_the_kernels_alone_would_not():
    assert tune(column_sums, {"rows": [8, 2040]}, X).best["values"] == {"rows": 8}
    sweep = tune(column_sums, {"rows": [0, 8, 2040]}, X, rank_by="total_us")
    results = [run(column_sums(rows), X) for rows in (0, 8, 2040)]
    assert [point["total_us"] for point in sweep.points] == pytest.approx([result.total_us for result in results])
    assert sweep.points[1]["report"]["time_us"] == results[1].time_us
    assert sweep.points[1]["operations"] == results[1].operations
    assert [(row["rows"], row["total_us"]) for row in sweep.winners] == [(0, results[0].total_us)]
    assert "total_us" in sweep.html()


def test_plain_jax_needs_the_total():
    with pytest.raises(tpusim.InputError, match='calls no Pallas kernel; rank_by="total_us" times it'):
        tune(column_sums, {"rows": [0]}, X)
    with pytest.raises(tpusim.InputError, match='rank_by is \'total\'; give "time_us" or "total_us"'):
        tune(column_sums, {"rows": [8]}, X, rank_by="total")
