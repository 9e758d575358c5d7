// The two sides of a matrix product, either of which may be quantized, and the product of the two.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "kernels/reference/arguments.hpp"
#include "kernels/reference/expected.hpp"

namespace tpusim::reference {

// The relative error of each term of a product: its operands may be rounded, and so may its partial sums.
double term_roundoff(const Arguments& arguments, const Tensor& left, const Tensor& right, std::string_view output);

// The inputs `a` and `b` of a plain or grouped product, with `b_scales` and `a_max` if the job has them. The arguments
// must outlive it.
class Operands {
 public:
  // `groups` holds the size of b's leading axis, if it has one.
  Operands(const Arguments& arguments, const Shape& groups);

  [[nodiscard]] int64_t rows() const { return a_.type.shape[0]; }
  [[nodiscard]] int64_t columns() const { return columns_; }
  [[nodiscard]] bool are_plain_integers() const;
  // Rows of a, with what rounding and quantizing may do to each term. A row that exceeds its a_max is undefined.
  [[nodiscard]] Rounded left(int64_t first, int64_t count) const;
  // One group's weights as [k, n], times their scales.
  [[nodiscard]] Matrix right(int64_t group) const;

 private:
  void add_quantization(std::span<double> row, int64_t index, std::span<double> variances) const;

  const Tensor& a_;
  int64_t depth_;
  bool is_transposed_;
  const Tensor& b_;
  int64_t columns_;
  int64_t scale_block_;
  const Tensor* scales_;
  const Tensor* maxima_;
  std::optional<DType> quantized_as_;
  double roundoff_;
};

// rows_of(first, count) gives a band of the left side, and the square of the error that each element brings to a term.
using RowsOf = std::function<Rounded(int64_t first, int64_t count)>;
// Fills `count` rows of `out` from `first` on, where rows are counted through all its axes but the last.
void multiply_rows(const Arguments& arguments, int64_t first, int64_t count, const RowsOf& rows_of, const Matrix& right,
                   Expected& out);
// Fills rows of `out` from `first` on with the transpose of `left` times `right`.
void multiply_transposed(const Arguments& arguments, int64_t first, const Matrix& left, const Matrix& right,
                         double roundoff, Expected& out);

}  // namespace tpusim::reference
