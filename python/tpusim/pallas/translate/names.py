"""Chooses the names in a translation."""

import keyword
import re
from collections import Counter

from tpusim.pallas.translate.dtypes import BITS

# The language's own words, which a name taken from the user's Python must not hide.
_RESERVED = """argmax argmin atan2 count_ones gather leading_zeros log2 multiply_high pack pow random_bits sigmoid
stochastic_round unpack
abs after_xla alias assert_within at block broadcast buffers cdiv ceil chip concatenate cos dot ds erf example exp
exp2 float floor format full given grid inf input int int8 iota kernel last len lenient log log1p loop max min parallel
param powers_of_two precision prefetch print quot range reciprocal reduce_max reduce_min reduce_sum reference rem roll
round round_up rsqrt scratch semaphore shape shift_logical sin smem sqrt stage start_copy store sum tanh tensor tiling
transpose unrolled upstream_call upstream_requires useful_flops values wait_copy where
imported internal_scratch multiple_of unchecked_loads
barrier_semaphore chip_count chip_index core_index neighbour read_semaphore signal split start_remote_copy
wait_signal"""


class Names:
    def __init__(self) -> None:
        self._taken = {*_RESERVED.split(), *BITS, *keyword.kwlist}
        self._uses: Counter[str] = Counter()

    def fresh(self, hint: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", hint).strip("_")
        name = stem = stem if stem[:1].isalpha() else f"t{stem}"
        while name in self._taken:
            self._uses[stem] += 1
            name = f"{stem}_{self._uses[stem]}"
        self._taken.add(name)
        return name
