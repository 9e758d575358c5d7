// The matrix product with its epilogue, its gradient, and convolution with pooling.
#include <algorithm>
#include <cmath>

#include "kernels/reference/formulas/formulas.hpp"
#include "kernels/reference/formulas/operands.hpp"

namespace tpusim::reference {
namespace {

// A window that slides along one axis of an image.
struct Slide {
  int64_t length;
  int64_t window;
  int64_t stride;
  int64_t padding;

  [[nodiscard]] bool fits() const { return window <= length + (2 * padding); }
  [[nodiscard]] int64_t stops() const { return ((length + (2 * padding) - window) / stride) + 1; }
  [[nodiscard]] int64_t source(int64_t stop, int64_t offset) const { return (stop * stride) + offset - padding; }
};

// An image is a matrix with a row for each pixel. This gives the windows of one row of stops, each flattened.
Matrix windows(const Matrix& image, const Slide& down, const Slide& across, int64_t row) {
  Matrix result(across.stops(), down.window * across.window * image.columns());
  for (int64_t column = 0; column < across.stops(); ++column) {
    for (int64_t tap = 0; tap < down.window * across.window; ++tap) {
      const int64_t y = down.source(row, tap / across.window);
      const int64_t x = across.source(column, tap % across.window);
      if (y < 0 || y >= down.length || x < 0 || x >= across.length) continue;
      accumulate(result.row(column), tap * image.columns(), image.row((y * across.length) + x));
    }
  }
  return result;
}

Rounded convolve(const Matrix& image, const Matrix& filters, const Slide& down, const Slide& across, double roundoff) {
  const int64_t pixels = down.stops() * across.stops();
  Rounded result{Matrix(pixels, filters.columns()), Matrix(pixels, filters.columns())};
  for (int64_t row = 0; row < down.stops(); ++row) {
    const Rounded line = rounded_product(windows(image, down, across, row).view(), filters.view(), roundoff);
    const int64_t first = row * across.stops() * filters.columns();
    accumulate(result.values.values(), first, line.values.values());
    accumulate(result.variances.values(), first, line.variances.values());
  }
  return result;
}

std::vector<double> largest_in_windows(const Matrix& image, const Slide& down, const Slide& across) {
  std::vector<double> out;
  for (int64_t row = 0; row < down.stops(); ++row) {
    const Matrix candidates = windows(image, down, across, row);
    for (int64_t column = 0; column < candidates.rows(); ++column) {
      const std::span<const double> window = candidates.row(column);
      for (int64_t channel = 0; channel < image.columns(); ++channel) {
        double largest = window[channel];
        for (int64_t at = channel; at < std::ssize(window); at += image.columns()) {
          largest = std::max(largest, window[at]);
        }
        out.push_back(largest);
      }
    }
  }
  return out;
}

}  // namespace

Outputs matmul(const Arguments& arguments) {
  const Operands operands(arguments, {});
  const int64_t m = operands.rows();
  const int64_t n = operands.columns();
  const Tensor* bias = arguments.optional_tensor("bias", {n});
  const std::string activation = arguments.choice("activation", {"none", "relu", "gelu", "silu"});

  Expected out = filled({m, n}, 0);
  const auto rows_of = [&](int64_t first, int64_t count) { return operands.left(first, count); };
  multiply_rows(arguments, 0, m, rows_of, operands.right(0), out);
  if (operands.are_plain_integers() && arguments.is_integer_output("out") && activation == "none" && bias == nullptr)
    std::ranges::fill(out.noise, 0.0F);
  if (bias != nullptr) {
    const Matrix offsets = read_matrix(*bias, 0, 1, n);
    const Matrix variances = squares(offsets.view(), arguments.roundoff_in("out"));
    for (int64_t row = 0; row < m; ++row) out.add(row * n, offsets.values(), variances.values());
  }
  activate(activation, out, arguments.roundoff_in("out"));
  return single_output(std::move(out));
}

Outputs weight_gradient(const Arguments& arguments) {
  const Tensor& x = arguments.tensor("x", {any, any});
  const int64_t m = x.type.shape[0];
  const int64_t k = x.type.shape[1];
  const Tensor& d_out = arguments.tensor("d_out", {m, any});
  const int64_t n = d_out.type.shape[1];
  Outputs outputs;
  multiply_transposed(arguments, 0, read_matrix(x, 0, m, k), read_matrix(d_out, 0, m, n),
                      term_roundoff(arguments, x, d_out, "d_weight"), outputs["d_weight"] = filled({k, n}, 0));
  return outputs;
}

Outputs convolution_and_pooling(const Arguments& arguments) {
  const Tensor& x = arguments.tensor("x", {any, any, any, any});
  const Shape& images = x.type.shape;
  const Tensor& filters = arguments.tensor("filters", {any, any, images[3], any});
  const Shape& taps = filters.type.shape;
  const int64_t stride = arguments.whole_number("stride", 1).value_or(1);
  const int64_t padding = arguments.whole_number("padding", 0).value_or(0);
  const int64_t pool = arguments.whole_number("pool_size", 1).value_or(2);
  const int64_t pool_stride = arguments.whole_number("pool_stride", 1).value_or(pool);

  const Slide down{images[1], taps[0], stride, padding};
  const Slide across{images[2], taps[1], stride, padding};
  arguments.require(down.fits() && across.fits(), "filters no larger than the padded image");
  const Slide pool_down{down.stops(), pool, pool_stride, 0};
  const Slide pool_across{across.stops(), pool, pool_stride, 0};
  arguments.require(pool_down.fits() && pool_across.fits(), "a pool_size no larger than the convolved image");

  const Matrix weights = read_matrix(filters, 0, taps[0] * taps[1] * taps[2], taps[3]);
  const double roundoff = term_roundoff(arguments, x, filters, "out");
  Expected out = filled({images[0], pool_down.stops(), pool_across.stops(), taps[3]}, 0);
  for (int64_t b = 0; b < images[0]; ++b) {
    arguments.report_progress(static_cast<double>(b), static_cast<double>(images[0]));
    const Matrix image = read_matrix(x, b * (x.size() / images[0]), images[1] * images[2], images[3]);
    const Rounded features = convolve(image, weights, down, across, roundoff);
    const std::vector<double> pooled = largest_in_windows(features.values, pool_down, pool_across);
    out.add(b * std::ssize(pooled), pooled, largest_in_windows(features.variances, pool_down, pool_across));
  }
  return single_output(std::move(out));
}

}  // namespace tpusim::reference
