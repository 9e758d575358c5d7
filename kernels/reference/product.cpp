#include "kernels/reference/product.hpp"

#include <algorithm>
#include <array>
#include <cfenv>
#include <cstring>

namespace tpusim::reference {
namespace {

// A block of sums takes three quarters of the SIMD registers.
#if defined(__AVX512F__)
constexpr int64_t vector_bytes = 64, block_vectors = 4;
#elif defined(__AVX__)
constexpr int64_t vector_bytes = 32, block_vectors = 2;
#else
constexpr int64_t vector_bytes = 16, block_vectors = 2;
#endif
constexpr int64_t block_rows = 6;
template <typename Number>
constexpr int64_t panel_width = block_vectors* vector_bytes / int64_t{sizeof(Number)};
// So that the part of a panel that is in use stays in the first cache.
constexpr int64_t terms_at_once = 128;

// The element at row r and column c is first[r * row_stride + c * column_stride].
template <typename Number>
Panels<Number> cut_into_panels(const double* first, int64_t rows, int64_t columns, int64_t row_stride,
                               int64_t column_stride) {
  constexpr int64_t width = panel_width<Number>;
  Panels<Number> panels{rows, columns, {}};
  panels.values.resize(rows * round_up(columns, width));
  for (int64_t start = 0; start < columns; start += width) {
    const int64_t used = std::min(width, columns - start);
    for (int64_t row = 0; row < rows; ++row) {
      Number* const line = &panels.values[(start * rows) + (row * width)];
      for (int64_t i = 0; i < used; ++i)
        line[i] = static_cast<Number>(first[(row * row_stride) + ((start + i) * column_stride)]);
      std::fill(line + used, line + width, 0);
    }
  }
  return panels;
}

// Up to terms_at_once columns of the left side.
template <typename Number>
struct Terms {
  const Number* first;
  int64_t stride;
  int64_t count;
};

template <typename Number>
using Block = std::array<std::array<Number, panel_width<Number>>, block_rows>;

// Multiplies up to block_rows rows by a panel. If there are fewer, the last one repeats.
template <typename Number>
[[gnu::noinline]] void multiply_block(Terms<Number> left, int64_t row_count, const Number* panel,
                                      Block<Number>& result) {
  using Vector [[gnu::vector_size(vector_bytes)]] = Number;
  constexpr int64_t lanes = panel_width<Number> / block_vectors;
  std::array<const Number*, block_rows> rows;
  for (int64_t r = 0; r < block_rows; ++r) rows[r] = left.first + (std::min(r, row_count - 1) * left.stride);
  Vector sums[block_rows][block_vectors] = {};
  for (int64_t term = 0; term < left.count; ++term) {
    Vector factors[block_vectors];
    for (int64_t v = 0; v < block_vectors; ++v)
      std::memcpy(&factors[v], panel + (((term * block_vectors) + v) * lanes), vector_bytes);
    for (int64_t r = 0; r < block_rows; ++r) {
      for (int64_t v = 0; v < block_vectors; ++v) sums[r][v] += rows[r][term] * factors[v];
    }
  }
  for (int64_t r = 0; r < block_rows; ++r) {
    for (int64_t v = 0; v < block_vectors; ++v) std::memcpy(&result[r][v * lanes], &sums[r][v], vector_bytes);
  }
}

// Multiplies by the part of `right` that starts at `first_row` and `first_column`. The first terms replace `sums`.
template <typename Number>
void add_terms(Terms<Number> left, const Panels<Number>& right, int64_t first_row, int64_t first_column, bool are_first,
               Matrix& sums) {
  constexpr int64_t width = panel_width<Number>;
  for (int64_t done = 0, used = 0; done < sums.columns(); done += used) {
    const int64_t skipped = (first_column + done) % width;
    const Number* panel = &right.values[((first_column + done - skipped) * right.rows) + (first_row * width)];
    used = std::min(width - skipped, sums.columns() - done);
    for (int64_t row = 0; row < sums.rows(); row += block_rows) {
      const int64_t rows = std::min(block_rows, sums.rows() - row);
      alignas(vector_bytes) Block<Number> block;
      multiply_block<Number>({left.first + (row * left.stride), left.stride, left.count}, rows, panel, block);
      for (int64_t r = 0; r < rows; ++r) {
        double* const line = &sums.row(row + r)[done];
        for (int64_t i = 0; i < used; ++i)
          line[i] = are_first ? block[r][skipped + i] : line[i] + block[r][skipped + i];
      }
    }
  }
}

Matrix multiply_by_panels(View left, const Panels<double>& right, int64_t first_row, int64_t first_column,
                          int64_t columns) {
  if (left.columns == 0) return {left.rows, columns};
  Matrix sums = Matrix::uninitialised(left.rows, columns);
  for (int64_t term = 0; term < left.columns; term += terms_at_once) {
    add_terms<double>({left.first + term, left.stride, std::min(terms_at_once, left.columns - term)}, right,
                      first_row + term, first_column, term == 0, sums);
  }
  return sums;
}

// Whether this thread has met a number that its type cannot hold, since the flags were cleared.
bool has_left_the_range() { return std::fetestexcept(FE_UNDERFLOW | FE_OVERFLOW) != 0; }

}  // namespace

Multiplier::Multiplier(View right)
    : panels_(cut_into_panels<double>(right.first, right.rows, right.columns, right.stride, 1)) {}

Multiplier Multiplier::transposing(View right) {
  Multiplier multiplier;
  multiplier.panels_ = cut_into_panels<double>(right.first, right.columns, right.rows, 1, right.stride);
  return multiplier;
}

Matrix Multiplier::by_rows(View left, int64_t first_row) const {
  return multiply_by_panels(left, panels_, first_row, 0, panels_.columns);
}

Matrix Multiplier::by_columns(View left, int64_t first_column, int64_t count) const {
  return multiply_by_panels(left, panels_, 0, first_column, count);
}

RoughMultiplier::RoughMultiplier(View right) : right_(right) {
  std::feclearexcept(FE_ALL_EXCEPT);
  panels_ = cut_into_panels<float>(right.first, right.rows, right.columns, right.stride, 1);
  if (has_left_the_range()) panels_.reset();
}

Matrix RoughMultiplier::by_rows(View left, int64_t first_row) const {
  constexpr double scale = 0x1p64;  // variances are small
  const auto in_float64 = [&] { return product(left, right_.row_range(first_row, left.columns)); };
  if (!panels_) return in_float64();
  std::feclearexcept(FE_ALL_EXCEPT);
  Matrix sums(left.rows, right_.columns);
  std::vector<float> floats(left.rows * terms_at_once);
  for (int64_t term = 0; term < left.columns; term += terms_at_once) {
    const int64_t count = std::min(terms_at_once, left.columns - term);
    for (int64_t row = 0; row < left.rows; ++row) {
      const double* const line = left.first + (row * left.stride) + term;
      for (int64_t i = 0; i < count; ++i) floats[(row * terms_at_once) + i] = static_cast<float>(scale * line[i]);
    }
    // Subnormal numbers would be slow to multiply.
    if (!has_left_the_range())
      add_terms<float>({floats.data(), terms_at_once, count}, *panels_, first_row + term, 0, false, sums);
    if (has_left_the_range()) return in_float64();
  }
  for (double& sum : sums.values()) sum /= scale;
  return sums;
}

}  // namespace tpusim::reference
