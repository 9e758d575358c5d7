// The matrix unit's arithmetic.
#include <algorithm>
#include <array>

#include "isa/evaluate/operations.hpp"
#include "isa/evaluate/vector_math.hpp"
#include "isa/values/number_format.hpp"

namespace tpusim {
namespace {

// Copies of the operands, kept between products for their storage.
thread_local Tile copy_of_a;
thread_local Tile copy_of_b;

const float* as_multiplied(const Tile& operand, int64_t passes, Tile& copy) {
  if (operand.type().dtype != DType::f32 || passes > 1) return operand.floats();
  copy.reset(operand.type());
  convert_words(DType::f32, operand.floats(), DType::bf16, copy.floats(), copy.size());
  return copy.floats();
}

const float* band_as_floats(const Tile& operand, int axis, int64_t first, int64_t size, Tile& copy) {
  Type type = operand.type();
  type.shape[axis] = size;
  copy.reset(type);
  slice(operand, std::array<int64_t, 4>{axis == 0 ? first : 0, 1, axis == 1 ? first : 0, 1}, copy);
  convert_words(DType::i32, copy.integers(), DType::f32, copy.floats(), copy.size());
  return copy.floats();
}

// A sum of 1024 products of two i8 is at most 2^24, and so exact in floats, which multiply fastest.
void integer_product(const ProductShape& shape, const Tile& a, const Tile& b, Tile& result) {
  constexpr int64_t exact_depth = 1024;
  thread_local Tile partial;
  partial.reset(result.type());
  const int64_t count = result.size();
  int32_t* sums = result.integers();
  std::fill_n(sums, count, 0);
  for (int64_t first = 0; first < shape.k; first += exact_depth) {
    ProductShape band = shape;
    band.k = std::min(exact_depth, shape.k - first);
    multiply_matrices(band, band_as_floats(a, 1, first, band.k, copy_of_a),
                      band_as_floats(b, shape.b_is_transposed ? 1 : 0, first, band.k, copy_of_b), partial.floats());
    std::transform(sums, sums + count, partial.floats(), sums,
                   [](uint32_t sum, float term) { return static_cast<int32_t>(sum + static_cast<int32_t>(term)); });
  }
}

}  // namespace

void product(const Tile& a, const Tile& b, bool b_is_transposed, int64_t passes, Tile& result) {
  const ProductShape shape{a.type().shape[0], a.type().shape[1], result.type().shape[1], b_is_transposed};
  if (!is_float(result.type().dtype)) return integer_product(shape, a, b, result);
  multiply_matrices(shape, as_multiplied(a, passes, copy_of_a), as_multiplied(b, passes, copy_of_b), result.floats());
}

}  // namespace tpusim
