// What tiles take from Eigen. It is slow to compile, so one file includes it.
#pragma once

#include <cstdint>

namespace tpusim {

// In each of these, a NaN keeps its payload.
void vector_log(const float* source, float* result, int64_t count);
void vector_log1p(const float* source, float* result, int64_t count);
void vector_tanh(const float* source, float* result, int64_t count);
void vector_sin(const float* source, float* result, int64_t count);
void vector_cos(const float* source, float* result, int64_t count);

struct ProductShape {
  int64_t m = 0;
  int64_t k = 0;
  int64_t n = 0;
  bool b_is_transposed = false;
};

// Dense and row-major: a[m, k] times b[k, n], or times the transpose of b[n, k].
void multiply_matrices(const ProductShape& shape, const float* a, const float* b, float* result);

}  // namespace tpusim
