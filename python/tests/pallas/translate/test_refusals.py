"""What cannot be translated is refused by name, at its line."""

import re

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl

import tpusim
import tpusim.pallas
from support import normal, place

X = normal(0, 16, 128, dtype=np.float32)


def on_x(kernel, **options):
    return tpusim.pallas.run(pl.pallas_call(kernel, out_shape=X, **options), X)


def running_sum(x_ref, o_ref):
    o_ref[...] = lax.cumsum(x_ref[...], 1)  # refused


def changes_its_input(x_ref, o_ref):
    x_ref.at[:8][...] += 1  # refused
    o_ref[...] = x_ref[...]


def odd_format(x_ref, o_ref):
    o_ref[...] = x_ref[...].astype(jnp.float8_e3m4).astype(o_ref.dtype)  # refused


@pytest.mark.parametrize(
    ("kernel", "named"),
    [
        (running_sum, "cumsum is not supported"),
        (changes_its_input, "writing to the block of an aliased input is not supported"),
        (odd_format, "the element type f8E3M4 is not supported"),
    ],
)
def test_what_is_unsupported_is_refused_by_name_and_line(kernel, named):
    with pytest.raises(tpusim.Unsupported, match=re.escape(f"{place(kernel, '# refused')}: {named}")):
        on_x(kernel, input_output_aliases={0: 0})


def test_a_product_of_wide_integers_is_refused():
    def kernel(x_ref, o_ref):
        whole = x_ref[...].astype(jnp.int32)
        o_ref[:, :16] = (whole @ whole.T).astype(jnp.float32)

    with pytest.raises(tpusim.InputError, match="integers of up to 8 bits on both, but has i32"):
        on_x(kernel)
