// What tiles take from Eigen. It is slow to compile, so one file includes it.
#pragma once

#include <cstdint>

#include "isa/opcode.hpp"

namespace tpusim {

// log, log1p, tanh, sin or cos. A NaN keeps its payload.
void vector_function(Opcode opcode, const float* source, float* result, int64_t count);

struct ProductShape {
  int64_t m = 0;
  int64_t k = 0;
  int64_t n = 0;
  bool b_is_transposed = false;
};

// Dense and row-major: a[m, k] times b[k, n], or times the transpose of b[n, k].
void multiply_matrices(const ProductShape& shape, const float* a, const float* b, float* result);

}  // namespace tpusim
