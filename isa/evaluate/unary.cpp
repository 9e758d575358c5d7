// Elementwise instructions of one operand.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "isa/evaluate/operations.hpp"
#include "isa/evaluate/vector_math.hpp"
#include "isa/opcode_table.hpp"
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

using ArrayFunction = void (*)(const float* source, float* result, int64_t count);

template <typename Function>
constexpr ArrayFunction each(Function /*unused*/) {
  return [](const float* source, float* result, int64_t count) {
    std::transform(source, source + count, result, Function{});
  };
}

struct FloatFunction {
  double (*exact)(double) = nullptr;
  ArrayFunction on_words = nullptr;
};

// For a function that takes floats and doubles alike.
template <typename Function>
constexpr FloatFunction generic(Function function) {
  return {function, each(function)};
}

template <Traits On>
constexpr bool takes_one(Opcode opcode) {
  return has(opcode, On) && info(opcode).operands == "Tt";
}

// clang-format off
constexpr OpcodeTable<FloatFunction> float_functions{takes_one<Traits::on_floats>, {
    {Opcode::negate,     generic([](auto x) { return -x; })},
    {Opcode::absolute,   generic([](auto x) { return std::abs(x); })},
    {Opcode::floor,      generic([](auto x) { return std::floor(x); })},
    {Opcode::ceil,       generic([](auto x) { return std::ceil(x); })},
    {Opcode::round,      generic([](auto x) { return std::nearbyint(x); })},
    {Opcode::erf,        generic([](auto x) { return std::erf(x); })},
    {Opcode::sqrt,       generic([](auto x) { return std::sqrt(x); })},
    {Opcode::rsqrt,      generic([](auto x) { return 1 / std::sqrt(x); })},
    {Opcode::reciprocal, generic([](auto x) { return 1 / x; })},
    {Opcode::log2,       generic([](auto x) { return std::log2(x); })},
    {Opcode::exp,        {[](double x) { return std::exp(x); }, each([](float x) { return flushing_exp(x); })}},
    {Opcode::exp2,       {[](double x) { return std::exp2(x); }, each([](float x) { return flushing_exp2(x); })}},
    {Opcode::log,        {[](double x) { return std::log(x); }, vector_log}},
    {Opcode::log1p,      {[](double x) { return std::log1p(x); }, vector_log1p}},
    {Opcode::tanh,       {[](double x) { return std::tanh(x); }, vector_tanh}},
    {Opcode::sin,        {[](double x) { return std::sin(x); }, vector_sin}},
    {Opcode::cos,        {[](double x) { return std::cos(x); }, vector_cos}},
}};

constexpr int32_t negated(int32_t x) { return static_cast<int32_t>(-static_cast<uint32_t>(x)); }

// These are rare enough to be called for each element.
constexpr OpcodeTable<int32_t (*)(int32_t, DType)> integer_functions{takes_one<Traits::on_integers>, {
    {Opcode::negate,        [](int32_t x, DType) { return negated(x); }},
    {Opcode::absolute,      [](int32_t x, DType dtype) { return x < 0 && !is_unsigned(dtype) ? negated(x) : x; }},
    {Opcode::count_ones,    [](int32_t x, DType dtype) { return std::popcount(x & low_bits(bit_size(dtype))); }},
    {Opcode::leading_zeros, [](int32_t x, DType dtype) {
      return std::countl_zero(x & low_bits(bit_size(dtype))) - (word_bits - bit_size(dtype)); }},
}};
// clang-format on

}  // namespace

void convert(const Tile& source, Tile& result) {
  convert_words(source.type().dtype, source.integers(), result.type().dtype, result.integers(), result.size());
}

void unary(Opcode opcode, const Tile& source, Tile& result) {
  if (is_float(source.type().dtype)) {
    float_functions[opcode].on_words(source.floats(), result.floats(), result.size());
  } else {
    std::transform(source.integers(), source.integers() + source.size(), result.integers(),
                   [&](int32_t x) { return integer_functions[opcode](x, source.type().dtype); });
  }
  round_to_type(result);
}

double compute_function(Opcode opcode, double x) { return float_functions[opcode].exact(x); }

}  // namespace tpusim
