// The rounding of one number. Free of branches, so that the loops around it vectorise.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "isa/dtype.hpp"

namespace tpusim {

constexpr uint32_t sign_bit = 0x80000000;
constexpr uint32_t infinity_bits = 0x7F800000;
constexpr uint32_t quiet_nan_bits = 0x7FC00000;

constexpr uint32_t low_bits(int count) { return UINT32_MAX >> (word_bits - count); }
constexpr uint32_t bits_of(float value) { return std::bit_cast<uint32_t>(value); }
constexpr float float_of(uint32_t bits) { return std::bit_cast<float>(bits); }
constexpr bool is_nan(float value) { return value != value; }

// The nearest bf16, ties to even, in the high half. A NaN keeps the part of its payload that fits.
constexpr uint32_t nearest_bf16_bits(uint32_t bits) {
  const uint32_t rounded = bits + 0x7FFF + ((bits >> 16) & 1);
  const uint32_t still_nan = (bits & 0xFFFF) != 0 ? bits | 0x00400000 : bits;
  return (is_nan(float_of(bits)) ? still_nan : rounded) & 0xFFFF0000;
}

constexpr float nearest_bf16(float value) { return float_of(nearest_bf16_bits(bits_of(value))); }

// Toward zero, and to the nearer end of the range from outside it. A NaN gives 0.
constexpr int32_t saturate(float value, IntegerRange range) {
  constexpr float limit = 0x1p31F;
  const float castable = value > -limit ? (value < limit ? value : 0) : (is_nan(value) ? 0 : -limit);
  return std::clamp(value >= limit ? INT32_MAX : static_cast<int32_t>(castable), static_cast<int32_t>(range.lowest),
                    static_cast<int32_t>(range.highest));
}

// The same for u32, whose range no int32 holds.
constexpr uint32_t saturate_unsigned(float value) {
  return value >= 0x1p32F ? UINT32_MAX : static_cast<uint32_t>(value > 0 ? value : 0);
}

}  // namespace tpusim
