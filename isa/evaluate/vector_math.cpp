#include "isa/evaluate/vector_math.hpp"

#include <Eigen/Core>

#include "isa/values/rounding.hpp"

namespace tpusim {
namespace {

template <typename Function>
void with_eigen(const float* source, float* result, int64_t count, Function function) {
  Eigen::Map<Eigen::ArrayXf>(result, count) = function(Eigen::Map<const Eigen::ArrayXf>(source, count));
  for (int64_t i = 0; i < count; ++i) result[i] = is_nan(source[i]) ? source[i] : result[i];
}

}  // namespace

void vector_log(const float* source, float* result, int64_t count) {
  with_eigen(source, result, count, [](const auto& x) { return x.log(); });
}

void vector_log1p(const float* source, float* result, int64_t count) {
  with_eigen(source, result, count, [](const auto& x) { return x.log1p(); });
}

void vector_tanh(const float* source, float* result, int64_t count) {
  with_eigen(source, result, count, [](const auto& x) { return x.tanh(); });
}

void vector_sin(const float* source, float* result, int64_t count) {
  with_eigen(source, result, count, [](const auto& x) { return x.sin(); });
}

void vector_cos(const float* source, float* result, int64_t count) {
  with_eigen(source, result, count, [](const auto& x) { return x.cos(); });
}

void multiply_matrices(const ProductShape& shape, const float* a, const float* b, float* result) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::Map<const Matrix> left(a, shape.m, shape.k);
  Eigen::Map<Matrix> product(result, shape.m, shape.n);
  if (shape.b_is_transposed) {
    product.noalias() = left * Eigen::Map<const Matrix>(b, shape.n, shape.k).transpose();
  } else {
    product.noalias() = left * Eigen::Map<const Matrix>(b, shape.k, shape.n);
  }
}

}  // namespace tpusim
