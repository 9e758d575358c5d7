// The matrix unit's arithmetic.
#include <algorithm>
#include <array>
#include <cmath>

#include "isa/evaluate/operations.hpp"
#include "isa/evaluate/vector_math.hpp"
#include "isa/values/number_format.hpp"
#include "isa/values/rounding.hpp"
#include "support/threads.hpp"

namespace tpusim {
namespace {

// Copies of the operands, kept between products for their storage.
thread_local Tile copy_of_a;
thread_local Tile copy_of_b;

// Three passes multiply an operand's nearest bf16, and the nearest bf16 to what that leaves.
float as_two_bf16(float value) {
  const float high = nearest_bf16(value);
  return std::isfinite(high) ? high + nearest_bf16(value - high) : high;
}

const float* as_multiplied(const Tile& operand, int64_t passes, Tile& copy) {
  const DType dtype = operand.type().dtype;
  const bool fits_bf16 = info(dtype).mantissa_bits <= info(DType::bf16).mantissa_bits;
  if (is_float(dtype) && (fits_bf16 || passes == 6)) return operand.floats();
  copy.reset(operand.type());
  if (is_float(dtype) && passes == 3) {
    std::transform(operand.floats(), operand.floats() + operand.size(), copy.floats(), as_two_bf16);
  } else {
    convert_words(dtype, operand.floats(), DType::bf16, copy.floats(), copy.size());
  }
  return copy.floats();
}

// Each stretch of rows packs all of b again, and wakes a thread, so it must be tall and have work enough.
void multiply_in_stretches(const ProductShape& shape, const float* a, const float* b, float* result) {
  constexpr int64_t fewest_rows = 128;
  constexpr int64_t fewest_terms = int64_t{1} << 23;
  const int64_t rows =
      std::max(round_up(cdiv(fewest_terms, shape.k * shape.n), fewest_rows), round_up(shape.m / 8, fewest_rows));
  in_stretches(shape.m, rows, [&](int64_t first, int64_t count) {
    multiply_matrices({count, shape.k, shape.n, shape.b_is_transposed}, a + first * shape.k, b,
                      result + first * shape.n);
  });
}

const float* band_as_floats(const Tile& operand, int axis, int64_t first, int64_t size, Tile& copy) {
  Type type = operand.type();
  type.shape[axis] = size;
  copy.reset(type);
  slice(operand, std::array<int64_t, 4>{axis == 0 ? first : 0, 1, axis == 1 ? first : 0, 1}, copy);
  convert_words(DType::i32, copy.integers(), DType::f32, copy.floats(), copy.size());
  return copy.floats();
}

int64_t largest_magnitude(const Tile& tile) {
  const auto [lowest, highest] = range_of(tile.type().dtype);
  return std::max(-lowest, highest);
}

// Floats multiply fastest, and are exact up to 2^24. So the depth is cut into bands whose sums stay below that.
void integer_product(const ProductShape& shape, const Tile& a, const Tile& b, Tile& result) {
  const int64_t exact_depth = (1 << 24) / (largest_magnitude(a) * largest_magnitude(b));
  thread_local Tile partial;
  partial.reset(result.type());
  const int64_t count = result.size();
  int32_t* sums = result.integers();
  std::fill_n(sums, count, 0);
  for (int64_t first = 0; first < shape.k; first += exact_depth) {
    ProductShape band = shape;
    band.k = std::min(exact_depth, shape.k - first);
    multiply_in_stretches(band, band_as_floats(a, 1, first, band.k, copy_of_a),
                          band_as_floats(b, shape.b_is_transposed ? 1 : 0, first, band.k, copy_of_b), partial.floats());
    std::transform(sums, sums + count, partial.floats(), sums,
                   [](uint32_t sum, float term) { return static_cast<int32_t>(sum + static_cast<int32_t>(term)); });
  }
}

}  // namespace

void product(const Tile& a, const Tile& b, bool b_is_transposed, int64_t passes, Tile& result) {
  const ProductShape shape{a.type().shape[0], a.type().shape[1], result.type().shape[1], b_is_transposed};
  if (!is_float(result.type().dtype)) return integer_product(shape, a, b, result);
  multiply_in_stretches(shape, as_multiplied(a, passes, copy_of_a), as_multiplied(b, passes, copy_of_b),
                        result.floats());
}

}  // namespace tpusim
