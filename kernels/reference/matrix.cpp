#include "kernels/reference/matrix.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/reference/product.hpp"
#include "support/threads.hpp"

namespace tpusim::reference {
namespace {

using Dense = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

auto mapped(View view) {
  return Eigen::Map<const Dense, 0, Eigen::OuterStride<>>(view.first, view.rows, view.columns,
                                                          Eigen::OuterStride<>(view.stride));
}

auto mapped(Matrix& matrix) { return Eigen::Map<Dense>(matrix.values().data(), matrix.rows(), matrix.columns()); }

}  // namespace

Matrix Matrix::uninitialised(int64_t rows, int64_t columns) {
  Matrix matrix;
  matrix.rows_ = rows;
  matrix.columns_ = columns;
  matrix.values_.resize(rows * columns);
  return matrix;
}

void read(const Tensor& tensor, int64_t first, std::span<double> out) {
  constexpr int64_t most = 512;
  for_each_row(cdiv(std::ssize(out), most), most, [&](int64_t index) {
    std::array<float, most> buffer;
    const auto piece = std::span(buffer).first(std::min(most, std::ssize(out) - (index * most)));
    tensor.read(first + (index * most), piece);
    std::ranges::copy(piece, out.subspan(index * most).begin());
  });
}

Matrix read_matrix(const Tensor& tensor, int64_t first, int64_t rows, int64_t columns) {
  Matrix result = Matrix::uninitialised(rows, columns);
  read(tensor, first, result.values());
  return result;
}

double largest_magnitude(std::span<const double> values) {
  return std::abs(std::ranges::max(values, {}, [](double value) { return std::abs(value); }));
}

double dot(std::span<const double> one, std::span<const double> other) {
  using Vector = Eigen::Map<const Eigen::VectorXd>;
  return Vector(one.data(), std::ssize(one)).dot(Vector(other.data(), std::ssize(one)));
}

Matrix product(View left, View right) { return Multiplier(right).by_rows(left); }

Matrix rough_product(View left, View right) { return RoughMultiplier(right).by_rows(left); }

Rounded rounded_product(View left, View right, double roundoff) {
  return {product(left, right), rough_product(squares(left, roundoff).view(), squares(right).view())};
}

Matrix squares(View matrix, double factor) {
  Matrix result = Matrix::uninitialised(matrix.rows, matrix.columns);
  mapped(result) = (factor * mapped(matrix)).cwiseAbs2();
  return result;
}

std::vector<double> four_norms(View matrix) {
  std::vector<double> norms(matrix.rows);
  for (int64_t row = 0; row < matrix.rows; ++row) norms[row] = std::sqrt(mapped(matrix).row(row).cwiseAbs2().norm());
  return norms;
}

Matrix transposed(View matrix) {
  Matrix result = Matrix::uninitialised(matrix.columns, matrix.rows);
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
  // How Eigen sums an array depends on its address, and so on the thread that allocated it. Its own are all aligned.
  const Eigen::ArrayXd powers = (values - largest).max(negligible).exp();
  const double total = powers.sum();
  values = powers * (1 / total);
  return largest + std::log(total);
}

}  // namespace tpusim::reference
