// The matrix product with its epilogue, and convolution with pooling.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/reference/formulas.hpp"
#include "kernels/reference/matrix.hpp"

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

Matrix convolve(const Matrix& image, const Matrix& filters, const Slide& down, const Slide& across) {
  Matrix result(down.stops() * across.stops(), filters.columns());
  for (int64_t row = 0; row < down.stops(); ++row) {
    const Matrix pixels = product(windows(image, down, across, row).view(), filters.view());
    accumulate(result.values(), row * std::ssize(pixels.values()), pixels.values());
  }
  return result;
}

void append_pooled(const Matrix& image, const Slide& down, const Slide& across, std::vector<double>& out) {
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
}

}  // namespace

void activate(std::string_view activation, std::span<double> values) {
  if (activation == "relu") {
    for (double& x : values) x = std::max(x, 0.0);
  } else if (activation == "gelu") {
    const double slope = std::sqrt(2 / std::numbers::pi);
    for (double& x : values) x = x * (1 + std::tanh(slope * (x + (0.044715 * x * x * x)))) / 2;
  } else if (activation == "silu") {
    for (double& x : values) x /= 1 + std::exp(-x);
  }
}

Outputs matmul(const Arguments& arguments) {
  const Tensor& a = arguments.tensor("a", {any, any});
  const int64_t m = a.type.shape[0];
  const int64_t k = a.type.shape[1];
  const bool transpose_b = arguments.flag("transpose_b");
  const Tensor& b = arguments.tensor("b", transpose_b ? Shape{any, k} : Shape{k, any});
  Matrix right = read_matrix(b, 0, b.type.shape[0], b.type.shape[1]);
  if (transpose_b) right = transposed(right.view());
  const int64_t n = right.columns();
  Matrix offsets(1, n);
  if (const Tensor* bias = arguments.optional_tensor("bias", {n})) read(*bias, 0, offsets.values());
  const std::string activation = arguments.choice("activation", {"none", "relu", "gelu", "silu"});

  // Each band packs the whole right side again, so tall bands are faster.
  constexpr int64_t band = 4 * band_rows;
  Expected out = filled({m, n}, 0);
  for (int64_t row = 0; row < m; row += band) {
    const Matrix left = read_matrix(a, row * k, std::min(band, m - row), k);
    accumulate(out.values, row * n, product(left.view(), right.view()).values());
  }
  for (int64_t row = 0; row < m; ++row) accumulate(out.values, row * n, offsets.values());
  activate(activation, out.values);
  return single_output(std::move(out));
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
  Expected out{.shape = {images[0], pool_down.stops(), pool_across.stops(), taps[3]}};
  for (int64_t b = 0; b < images[0]; ++b) {
    const Matrix image = read_matrix(x, b * (x.size() / images[0]), images[1] * images[2], images[3]);
    append_pooled(convolve(image, weights, down, across), pool_down, pool_across, out.values);
  }
  return single_output(std::move(out));
}

}  // namespace tpusim::reference
