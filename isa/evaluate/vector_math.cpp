#include "isa/evaluate/vector_math.hpp"

#include <Eigen/Core>
#include <stdexcept>

#include "isa/values/rounding.hpp"

namespace tpusim {

void vector_function(Opcode opcode, const float* source, float* result, int64_t count) {
  const Eigen::Map<const Eigen::ArrayXf> x(source, count);
  Eigen::Map<Eigen::ArrayXf> y(result, count);
  switch (opcode) {
    case Opcode::log: y = x.log(); break;
    case Opcode::log1p: y = x.log1p(); break;
    case Opcode::tanh: y = x.tanh(); break;
    case Opcode::sin: y = x.sin(); break;
    case Opcode::cos: y = x.cos(); break;
    default: throw std::logic_error("not a function of one float");
  }
  for (int64_t i = 0; i < count; ++i) result[i] = is_nan(source[i]) ? source[i] : result[i];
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
