#include "kernels/reference/matrix.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace tpusim::reference {
namespace {

using Dense = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

auto mapped(View view) {
  return Eigen::Map<const Dense, 0, Eigen::OuterStride<>>(view.first, view.rows, view.columns,
                                                          Eigen::OuterStride<>(view.stride));
}

auto mapped(Matrix& matrix) { return Eigen::Map<Dense>(matrix.values().data(), matrix.rows(), matrix.columns()); }

}  // namespace

void read(const Tensor& tensor, int64_t first, std::span<double> out) {
  std::array<float, 512> buffer{};
  for (size_t done = 0; done < out.size(); done += buffer.size()) {
    const auto piece = std::span(buffer).first(std::min(buffer.size(), out.size() - done));
    tensor.read(first + static_cast<int64_t>(done), piece);
    std::ranges::copy(piece, out.subspan(done).begin());
  }
}

Matrix read_matrix(const Tensor& tensor, int64_t first, int64_t rows, int64_t columns) {
  Matrix result(rows, columns);
  read(tensor, first, result.values());
  return result;
}

Matrix product(View left, View right) {
  Matrix result(left.rows, right.columns);
  mapped(result).noalias() += mapped(left) * mapped(right);
  return result;
}

Rounded rounded_product(View left, View right, double roundoff) {
  return {product(left, right), product(squares(left, roundoff).view(), squares(right).view())};
}

Matrix squares(View matrix, double factor) {
  Matrix result(matrix.rows, matrix.columns);
  mapped(result) = (factor * mapped(matrix)).cwiseAbs2();
  return result;
}

std::vector<double> four_norms(View matrix) {
  std::vector<double> norms(matrix.rows);
  for (int64_t row = 0; row < matrix.rows; ++row) norms[row] = std::sqrt(mapped(matrix).row(row).cwiseAbs2().norm());
  return norms;
}

Matrix transposed(View matrix) {
  Matrix result(matrix.columns, matrix.rows);
  mapped(result) = mapped(matrix).transpose();
  return result;
}

void accumulate(std::span<double> sums, int64_t first, std::span<const double> values) {
  std::ranges::transform(values, sums.subspan(first), sums.subspan(first).begin(), std::plus());
}

double softmax(std::span<double> row) {
  // Far below what f32 holds, yet the square of its exponential is no subnormal, which would be slow to multiply.
  constexpr double negligible = -150;
  Eigen::Map<Eigen::ArrayXd> values(row.data(), std::ssize(row));
  const double largest = std::max(values.maxCoeff(), std::numeric_limits<double>::lowest());
  values = (values - largest).max(negligible).exp();
  const double total = values.sum();
  values *= 1 / total;
  return largest + std::log(total);
}

}  // namespace tpusim::reference
