// Row-major float64 matrices, and the little arithmetic that the references need fast.
#pragma once

#include <boost/core/noinit_adaptor.hpp>
#include <cstdint>
#include <span>
#include <vector>

#include "isa/values/tensor.hpp"

namespace tpusim::reference {

// A rectangle of a Matrix, which must outlive it.
struct View {
  const double* first = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t stride = 0;

  [[nodiscard]] View row_range(int64_t start, int64_t count) const {
    return {first + (start * stride), count, columns, stride};
  }
  [[nodiscard]] View column_range(int64_t start, int64_t count) const { return {first + start, rows, count, stride}; }
};

class Matrix {
 public:
  Matrix() = default;
  Matrix(int64_t rows, int64_t columns) : rows_(rows), columns_(columns), values_(rows * columns, 0.0) {}
  // Zeros that are only overwritten would cost a pass over the memory.
  static Matrix uninitialised(int64_t rows, int64_t columns);

  [[nodiscard]] int64_t rows() const { return rows_; }
  [[nodiscard]] int64_t columns() const { return columns_; }
  [[nodiscard]] View view() const { return {values_.data(), rows_, columns_, columns_}; }
  [[nodiscard]] std::span<double> values() { return values_; }
  [[nodiscard]] std::span<const double> values() const { return values_; }
  [[nodiscard]] std::span<double> row(int64_t index) { return values().subspan(index * columns_, columns_); }
  [[nodiscard]] std::span<const double> row(int64_t index) const {
    return values().subspan(index * columns_, columns_);
  }

 private:
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  std::vector<double, boost::noinit_adaptor<std::allocator<double>>> values_;
};

// A matrix that a kernel computes with rounding, and the square of each element's noise.
struct Rounded {
  Matrix values;
  Matrix variances;
};

constexpr double square(double value) { return value * value; }

// How many rows a reference works on at once, so that its memory does not grow with the square of a length.
constexpr int64_t band_rows = 128;

// Both read consecutive elements, from the flat index `first` on.
void read(const Tensor& tensor, int64_t first, std::span<double> out);
Matrix read_matrix(const Tensor& tensor, int64_t first, int64_t rows, int64_t columns);

double largest_magnitude(std::span<const double> values);
double dot(std::span<const double> one, std::span<const double> other);
Matrix product(View left, View right);
// The same, to the digits of an f32, which takes half the time. For variances: nothing cancels, and few digits matter.
Matrix rough_product(View left, View right);
// A product and its noise, with each term off by the relative error `roundoff`.
Rounded rounded_product(View left, View right, double roundoff);
Matrix transposed(View matrix);
// The square of each element, after multiplying it by `factor`.
Matrix squares(View matrix, double factor = 1);
// The 4-norm of each row. That of a times that of b bounds the root sum of squares of the terms of their dot product.
std::vector<double> four_norms(View matrix);
// Adds `values` to the elements of `sums` from `first` on.
void accumulate(std::span<double> sums, int64_t first, std::span<const double> values);
// Turns logits into probabilities. Returns the logarithm of the sum of their exponentials.
double softmax(std::span<double> row);

}  // namespace tpusim::reference
