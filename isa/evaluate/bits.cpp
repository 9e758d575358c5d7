// Instructions that take words apart, put them together, or make random ones.
#include <algorithm>
#include <cmath>

#include "isa/evaluate/operations.hpp"
#include "isa/values/number_format.hpp"
#include "isa/values/random.hpp"
#include "isa/values/rounding.hpp"

namespace tpusim {
namespace {

// The gap between the values of `dtype` on either side of a finite number.
double spacing_at(float number, DType dtype) {
  if (!is_float(dtype)) return 1;
  const int exponent = std::max(std::ilogb(number), 1 - info(dtype).exponent_bias);
  return std::ldexp(1.0, exponent - info(dtype).mantissa_bits);
}

}  // namespace

void pack(std::span<const Tile* const> parts, Tile& result) {
  const int width = bit_size(result.type().dtype) / static_cast<int>(parts.size());
  int32_t* const words = result.integers();
  std::fill_n(words, result.size(), 0);
  for (int position = 0; position < std::ssize(parts); ++position) {
    const bool rounds = is_float(parts[position]->type().dtype);
    std::transform(words, words + result.size(), parts[position]->integers(), words, [=](uint32_t word, uint32_t part) {
      const uint32_t code = rounds ? nearest_bf16_bits(part) >> 16 : part & low_bits(width);
      return static_cast<int32_t>(word | code << (position * width));
    });
  }
  round_to_type(result);
}

void unpack(const Tile& source, int64_t width, int64_t position, Tile& result) {
  const DType dtype = result.type().dtype;
  const int64_t spare_bits = word_bits - width;
  std::transform(source.integers(), source.integers() + source.size(), result.integers(), [=](uint32_t word) {
    const uint32_t at_top = word >> (position * width) << spare_bits;
    if (is_float(dtype)) return static_cast<int32_t>(at_top);
    return is_unsigned(dtype) ? static_cast<int32_t>(at_top >> spare_bits) : static_cast<int32_t>(at_top) >> spare_bits;
  });
}

void random_bits(std::span<const int64_t> seeds, Tile& result) {
  Random random(seeds.size(), "");
  for (const int64_t seed : seeds) random = Random(random[seed], "");
  for (int64_t i = 0; i < result.size(); ++i) result.integers()[i] = static_cast<int32_t>(random[i] >> 32);
}

// As the chip does it: the random bits are added to the bits of the mantissa that will be dropped.
void convert_stochastic(const Tile& source, const Tile& random, Tile& result) {
  const DType dtype = result.type().dtype;
  const int dropped_bits = 23 - info(dtype).mantissa_bits;
  std::transform(source.floats(), source.floats() + source.size(), random.integers(), result.floats(),
                 [=](float number, uint32_t bits) {
                   if (!std::isfinite(number) || number == 0) return number;
                   const double spacing = spacing_at(number, dtype);
                   const double steps =
                       std::abs(number) / spacing + std::ldexp(bits & low_bits(dropped_bits), -dropped_bits);
                   return std::copysign(static_cast<float>(std::floor(steps) * spacing), number);
                 });
  convert_words(DType::f32, result.floats(), dtype, result.integers(), result.size());
}

}  // namespace tpusim
