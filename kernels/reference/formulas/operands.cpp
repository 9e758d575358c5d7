#include "kernels/reference/formulas/operands.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "support/threads.hpp"

namespace tpusim::reference {
namespace {

Shape in_groups(Shape groups, int64_t rows, int64_t columns) {
  groups.insert(groups.end(), {rows, columns});
  return groups;
}

std::optional<DType> quantized_type(const Arguments& arguments, const Tensor& a) {
  const std::string name = arguments.choice("activation_dtype", {"f32", "bf16", "i8", "int8", "fp8_e4m3", "fp8_e5m2"});
  const DType dtype = parse_dtype(name).value();
  return bit_size(dtype) == 8 && bit_size(a.type.dtype) > 8 ? std::optional(dtype) : std::nullopt;
}

// How far quantizing may move a value, in a row that is scaled so that `largest` fills the type.
double quantization_error(DType dtype, double value, double largest) {
  // Truncating to an integer loses up to a whole step.
  if (!is_float(dtype)) return largest / static_cast<double>(range_of(dtype).highest);
  // The smallest numbers of a float are evenly spaced too, and its largest is at least 2^bias.
  const double smallest_step = std::ldexp(largest, 1 - (2 * info(dtype).exponent_bias) - info(dtype).mantissa_bits);
  return std::max(roundoff(dtype) * std::abs(value), smallest_step);
}

}  // namespace

double term_roundoff(const Arguments& arguments, const Tensor& left, const Tensor& right, std::string_view output) {
  return std::max({arguments.product_roundoff(left.type.dtype), arguments.product_roundoff(right.type.dtype),
                   arguments.roundoff_in(output)});
}

Operands::Operands(const Arguments& arguments, const Shape& groups)
    : a_(arguments.tensor("a", {any, any})),
      depth_(a_.type.shape[1]),
      is_transposed_(arguments.flag("transpose_b")),
      b_(arguments.tensor("b", is_transposed_ ? in_groups(groups, any, depth_) : in_groups(groups, depth_, any))),
      columns_(b_.type.shape[groups.size() + (is_transposed_ ? 0 : 1)]),
      scale_block_(arguments.whole_number("scale_block", 1).value_or(depth_)),
      scales_(arguments.optional_tensor("b_scales", in_groups(groups, cdiv(depth_, scale_block_), columns_))),
      maxima_(arguments.optional_tensor("a_max", {rows()})),
      quantized_as_(quantized_type(arguments, a_)),
      roundoff_(term_roundoff(arguments, a_, b_, "out")) {
  // Weights that are scaled before the product are rounded for it.
  if (scales_ != nullptr) roundoff_ = std::max(roundoff_, arguments.product_roundoff());
}

bool Operands::are_plain_integers() const {
  return !is_float(a_.type.dtype) && !is_float(b_.type.dtype) && scales_ == nullptr;
}

Rounded Operands::left(int64_t first, int64_t count) const {
  Rounded band{.values = read_matrix(a_, first * depth_, count, depth_)};
  band.variances = squares(band.values.view(), roundoff_);
  for (int64_t r = 0; quantized_as_ && r < count; ++r)
    add_quantization(band.values.row(r), first + r, band.variances.row(r));
  return band;
}

// Kernels round, truncate, or take a scale for each block. So quantizing counts as noise, and is not imitated.
void Operands::add_quantization(std::span<double> row, int64_t index, std::span<double> variances) const {
  const double own = largest_magnitude(row);
  const double largest = maxima_ == nullptr ? own : read_matrix(*maxima_, index, 1, 1).row(0)[0];
  // The scale and the scaled value may each be rounded to a's type first.
  const double scaling = 2 * roundoff(a_.type.dtype);
  for (size_t term = 0; term < row.size(); ++term) {
    const double size = std::abs(row[term]);
    variances[term] += square(std::min(quantization_error(*quantized_as_, size, largest) + (scaling * size), size));
  }
  if (own > largest) std::ranges::fill(row, undefined);
}

Matrix Operands::right(int64_t group) const {
  const Planes planes = planes_of(b_.type.shape);
  Matrix weights = read_matrix(b_, group * depth_ * columns_, planes.rows, planes.columns);
  if (is_transposed_) weights = transposed(weights.view());
  if (scales_ == nullptr) return weights;
  const int64_t runs = cdiv(depth_, scale_block_);
  const Matrix scales = read_matrix(*scales_, group * runs * columns_, runs, columns_);
  for (int64_t term = 0; term < depth_; ++term) {
    const std::span<double> row = weights.row(term);
    std::ranges::transform(row, scales.row(term / scale_block_), row.begin(), std::multiplies());
  }
  return weights;
}

void multiply_rows(const Arguments& arguments, int64_t first, int64_t count, const RowsOf& rows_of, const Matrix& right,
                   Expected& out) {
  // Each band packs the whole right side again, so tall bands are faster.
  constexpr int64_t band = 4 * band_rows;
  const Matrix right_squares = squares(right.view());
  out.allocate_noise();
  std::atomic<int64_t> rows_done = first;
  const auto multiply_band = [&](int64_t offset, int64_t rows) {
    if (!arguments.needs_rows(first + offset, rows)) return;
    arguments.report_progress(static_cast<double>(rows_done.fetch_add(rows) * right.columns()),
                              static_cast<double>(out.values.size()));
    const Rounded left = rows_of(first + offset, rows);
    out.add((first + offset) * right.columns(),
            {product(left.values.view(), right.view()), rough_product(left.variances.view(), right_squares.view())});
  };
  in_stretches(count, band, multiply_band, 2 * band * (right.rows() + right.columns()) * int64_t{sizeof(double)});
}

void multiply_transposed(const Arguments& arguments, int64_t first, const Matrix& left, const Matrix& right,
                         double roundoff, Expected& out) {
  const auto rows_of = [&](int64_t row, int64_t count) {
    Rounded band{.values = transposed(left.view().column_range(row - first, count))};
    band.variances = squares(band.values.view(), roundoff);
    return band;
  };
  multiply_rows(arguments, first, left.columns(), rows_of, right, out);
}

}  // namespace tpusim::reference
