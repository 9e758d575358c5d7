#include "isa/values/number_format.hpp"

#include <algorithm>
#include <cstring>

#include "isa/values/rounding.hpp"

namespace tpusim {
namespace {

// An 8-bit float. e5m2 follows IEEE 754; e4m3 has no infinity and a single NaN of each sign.
template <int MantissaBits, bool HasInfinity>
struct Fp8 {
  static constexpr uint32_t bias = (1U << (6 - MantissaBits)) - 1;
  static constexpr uint32_t dropped_bits = 23 - MantissaBits;
  static constexpr uint32_t rebias = (127 - bias) << 23;
  static constexpr uint32_t smallest_normal = rebias + (1U << 23);
  static constexpr uint32_t overflow_code = HasInfinity ? 0x7C : 0x7F;
  // Floats next to this one are as far apart as the subnormals, so an addition rounds to them.
  static constexpr uint32_t subnormal_anchor = smallest_normal + (dropped_bits << 23);

  static constexpr uint8_t encode(uint32_t bits) {
    const uint32_t magnitude = bits & ~sign_bit;
    const uint32_t half = (1U << (dropped_bits - 1)) - 1 + ((magnitude >> dropped_bits) & 1);
    const uint32_t normal = std::min((magnitude - rebias + half) >> dropped_bits, overflow_code);
    const uint32_t subnormal = bits_of(float_of(magnitude) + float_of(subnormal_anchor)) - subnormal_anchor;
    const uint32_t payload = (magnitude >> dropped_bits) & 3;
    const uint32_t nan = overflow_code | (payload == 0 ? 2 : payload);
    const uint32_t code = magnitude > infinity_bits ? nan : magnitude < smallest_normal ? subnormal : normal;
    return static_cast<uint8_t>(code | ((bits & sign_bit) >> 24));
  }

  static constexpr uint32_t decode(uint8_t stored) {
    const uint32_t code = stored & 0x7FU;
    const uint32_t normal = (code << dropped_bits) + rebias;
    const uint32_t subnormal = bits_of(float_of(subnormal_anchor + code) - float_of(subnormal_anchor));
    const uint32_t special = infinity_bits | (code << dropped_bits);
    const uint32_t magnitude = code >= overflow_code ? special : code >> MantissaBits == 0 ? subnormal : normal;
    return magnitude | ((stored & 0x80U) << 24);
  }
};
using E4m3 = Fp8<3, false>;
using E5m2 = Fp8<2, true>;

// memcpy stands in for a cast, since neither array need be aligned or declared with these types.
template <typename From, typename Function>
void transform_elements(const void* source, void* result, int64_t count, Function function) {
  using To = decltype(function(From{}));
  for (int64_t i = 0; i < count; ++i) {
    From from;
    std::memcpy(&from, static_cast<const From*>(source) + i, sizeof from);
    const To to = function(from);
    std::memcpy(static_cast<To*>(result) + i, &to, sizeof to);
  }
}

void copy_words(const void* source, void* result, int64_t count) {
  if (source != result && count > 0) std::memcpy(result, source, count * sizeof(uint32_t));
}

void round_words(DType dtype, const void* source, void* result, int64_t count) {
  const auto each = [&](auto function) { transform_elements<uint32_t>(source, result, count, function); };
  switch (dtype) {
    case DType::boolean: return each([](uint32_t word) { return word != 0 ? 1 : 0; });
    case DType::i8: return each([](uint32_t word) { return static_cast<int32_t>(word << 24) >> 24; });
    case DType::i16: return each([](uint32_t word) { return static_cast<int32_t>(word << 16) >> 16; });
    case DType::fp8_e4m3: return each([](uint32_t word) { return E4m3::decode(E4m3::encode(word)); });
    case DType::fp8_e5m2: return each([](uint32_t word) { return E5m2::decode(E5m2::encode(word)); });
    case DType::bf16: return each([](uint32_t word) { return nearest_bf16_bits(word); });
    case DType::i32:
    case DType::f32: return copy_words(source, result, count);
  }
}

template <typename Stored>
int64_t find_mark(const std::byte* stored, int64_t count) {
  const auto is_marked = [stored](int64_t i) {
    Stored element;
    std::memcpy(&element, stored + i * sizeof element, sizeof element);
    return is_poison(uint32_t{element} << (32 - 8 * sizeof element));
  };
  // A loop with no early exit vectorises, and finding nothing is the usual case.
  constexpr int64_t chunk = 1024;
  for (int64_t first = 0; first < count; first += chunk) {
    const int64_t end = std::min(count, first + chunk);
    int marked = 0;
    for (int64_t i = first; i < end; ++i) marked += is_marked(i) ? 1 : 0;
    if (marked == 0) continue;
    while (!is_marked(first)) ++first;
    return first;
  }
  return -1;
}

template <typename Stored>
void fill_with(Stored element, std::byte* stored, int64_t count) {
  for (int64_t i = 0; i < count; ++i) std::memcpy(stored + i * sizeof element, &element, sizeof element);
}

}  // namespace

void decode(DType dtype, const std::byte* stored, void* words, int64_t count) {
  const auto each = [&]<typename Stored>(Stored, auto function) {
    transform_elements<Stored>(stored, words, count, function);
  };
  switch (dtype) {
    case DType::i8: return each(int8_t{}, [](int8_t value) { return int32_t{value}; });
    case DType::i16: return each(int16_t{}, [](int16_t value) { return int32_t{value}; });
    case DType::fp8_e4m3: return each(uint8_t{}, [](uint8_t code) { return E4m3::decode(code); });
    case DType::fp8_e5m2: return each(uint8_t{}, [](uint8_t code) { return E5m2::decode(code); });
    case DType::bf16: return each(uint16_t{}, [](uint16_t bits) { return uint32_t{bits} << 16; });
    default: return round_words(dtype, stored, words, count);
  }
}

void encode(DType dtype, const void* words, std::byte* stored, int64_t count) {
  const auto each = [&](auto function) { transform_elements<uint32_t>(words, stored, count, function); };
  switch (dtype) {
    case DType::i8: return each([](uint32_t word) { return static_cast<uint8_t>(word); });
    case DType::i16: return each([](uint32_t word) { return static_cast<uint16_t>(word); });
    case DType::fp8_e4m3: return each([](uint32_t word) { return E4m3::encode(word); });
    case DType::fp8_e5m2: return each([](uint32_t word) { return E5m2::encode(word); });
    case DType::bf16: return each([](uint32_t word) { return static_cast<uint16_t>(nearest_bf16_bits(word) >> 16); });
    default: return round_words(dtype, words, stored, count);
  }
}

void round_to(DType dtype, float* values, int64_t count) {
  if (is_float(dtype)) round_words(dtype, values, values, count);
}

void wrap_to(DType dtype, int32_t* values, int64_t count) {
  if (!is_float(dtype)) round_words(dtype, values, values, count);
}

void convert_words(DType from, const void* source, DType to, void* result, int64_t count) {
  if (is_float(from) == is_float(to)) {
    round_words(to, source, result, count);
  } else if (is_float(to)) {
    transform_elements<int32_t>(source, result, count, [](int32_t value) { return static_cast<float>(value); });
    round_words(to, result, result, count);
  } else if (to == DType::boolean) {
    transform_elements<float>(source, result, count, [](float value) { return value != 0 ? 1 : 0; });
  } else {
    const IntegerRange range = range_of(to);
    transform_elements<float>(source, result, count, [range](float value) { return saturate(value, range); });
  }
}

void fill_with_poison(DType dtype, std::byte* stored, int64_t count) {
  switch (dtype) {
    case DType::f32: return fill_with(poison_bits, stored, count);
    case DType::bf16: return fill_with(static_cast<uint16_t>(poison_bits >> 16), stored, count);
    case DType::fp8_e4m3:
    case DType::fp8_e5m2: return fill_with(uint8_t{0x7F}, stored, count);
    default: return fill_with(uint8_t{0xA5}, stored, count * byte_size(dtype));
  }
}

int64_t find_poison(DType dtype, const std::byte* stored, int64_t count) {
  if (dtype == DType::f32) return find_mark<uint32_t>(stored, count);
  return dtype == DType::bf16 ? find_mark<uint16_t>(stored, count) : -1;
}

}  // namespace tpusim
