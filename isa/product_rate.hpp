// How fast a chip's matrix units multiply each pair of element types.
#pragma once

#include <algorithm>

#include "isa/chip.hpp"
#include "isa/dtype.hpp"

namespace tpusim {

// Against bf16, or 0 if the matrix units do not take this pair. The wider side sets the rate.
inline int product_speedup(const Chip& chip, DType left, DType right) {
  const int bits = std::max(bit_size(left), bit_size(right));
  if (bits > 8) return 1;
  if (!is_float(left) && !is_float(right)) {
    return bits <= 4 && chip.mxu.int4_speedup > 0 ? chip.mxu.int4_speedup : chip.mxu.int8_speedup;
  }
  // No 8-bit float holds every 8-bit integer, so such a pair goes as bf16.
  const auto is_byte_integer = [](DType dtype) { return !is_float(dtype) && bit_size(dtype) == 8; };
  return is_byte_integer(left) || is_byte_integer(right) ? 1 : chip.mxu.fp8_speedup;
}

}  // namespace tpusim
