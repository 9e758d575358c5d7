// Elementwise instructions of one operand.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "isa/evaluate/operations.hpp"
#include "isa/evaluate/vector_math.hpp"
#include "isa/values/number_format.hpp"
#include "isa/values/rounding.hpp"

namespace tpusim {
namespace {

// Added to a small float, this rounds it to an integer, which then stands in the sum's low bits.
constexpr float rounder = 0x1.8p23F;

// 2^n e^r, for |r| <= ln(2) / 2, given n + rounder.
inline float scaled_exp(float rounded_n, float r) {
  const float tail = 1.F / 24 + r * (1.F / 120 + r * (1.F / 720 + r * (1.F / 5040)));
  const float power = 1 + r * (1 + r * (1.F / 2 + r * (1.F / 6 + r * tail)));
  return float_of(bits_of(power) + (bits_of(rounded_n) << 23));
}

// Unlike Eigen's, these exponentials reach exactly 0, as a masked score needs, and make no subnormal on the way.
inline float within_range(float x, float lowest, float highest, float power) {
  const float outside = x < lowest ? 0 : x + std::numeric_limits<float>::infinity();
  return x >= lowest && x <= highest ? power : outside;
}

inline float flushing_exp(float x) {
  constexpr float ln2_high = 0x1.62ep-1F;  // short enough that its product with n is exact
  constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
  const float rounded_n = x * std::numbers::log2e_v<float> + rounder;
  const float n = rounded_n - rounder;
  return within_range(x, -87.3365F, 88.72283F, scaled_exp(rounded_n, x - n * ln2_high - n * ln2_low));
}

inline float flushing_exp2(float x) {
  const float rounded_n = x + rounder;
  return within_range(x, -126, 127.99999F,
                      scaled_exp(rounded_n, (x - (rounded_n - rounder)) * std::numbers::ln2_v<float>));
}

void on_floats(Opcode opcode, const float* source, float* result, int64_t count) {
  const auto each = [&](auto function) { std::transform(source, source + count, result, function); };
  switch (opcode) {
    case Opcode::negate: return each([](float x) { return -x; });
    case Opcode::absolute: return each([](float x) { return std::abs(x); });
    case Opcode::floor: return each([](float x) { return std::floor(x); });
    case Opcode::ceil: return each([](float x) { return std::ceil(x); });
    case Opcode::round: return each([](float x) { return std::nearbyint(x); });
    case Opcode::erf: return each([](float x) { return std::erf(x); });
    case Opcode::exp: return each([](float x) { return flushing_exp(x); });
    case Opcode::exp2: return each([](float x) { return flushing_exp2(x); });
    case Opcode::sqrt: return each([](float x) { return std::sqrt(x); });
    case Opcode::rsqrt: return each([](float x) { return 1 / std::sqrt(x); });
    case Opcode::reciprocal: return each([](float x) { return 1 / x; });
    default: return vector_function(opcode, source, result, count);
  }
}

void on_integers(Opcode opcode, const int32_t* source, int32_t* result, int64_t count) {
  const bool always = opcode == Opcode::negate;
  std::transform(source, source + count, result,
                 [always](int32_t x) { return always || x < 0 ? static_cast<int32_t>(-static_cast<uint32_t>(x)) : x; });
}

}  // namespace

void convert(const Tile& source, Tile& result) {
  convert_words(source.type().dtype, source.integers(), result.type().dtype, result.integers(), result.size());
}

void unary(Opcode opcode, const Tile& source, Tile& result) {
  if (is_float(source.type().dtype)) {
    on_floats(opcode, source.floats(), result.floats(), result.size());
  } else {
    on_integers(opcode, source.integers(), result.integers(), result.size());
  }
  round_to_type(result);
}

}  // namespace tpusim
