// How the elements of each type are stored, worked out from its row of isa/types.def.
// A codec's `encode` turns a word into the type's code, and its `decode` turns a code back.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "isa/dtype.hpp"
#include "isa/values/rounding.hpp"

namespace tpusim {

template <DType Of>
using CodeOf =
    std::conditional_t<byte_size(Of) == 1, uint8_t, std::conditional_t<byte_size(Of) == 2, uint16_t, uint32_t>>;

template <DType Of>
struct IntegerCodec {
  using Code = CodeOf<Of>;
  static constexpr int spare_bits = word_bits - bit_size(Of);

  static constexpr Code encode(uint32_t word) {
    return static_cast<Code>(Of == DType::boolean ? std::min(word, 1U) : word & low_bits(bit_size(Of)));
  }
  static constexpr uint32_t decode(Code code) {
    const auto with_sign = static_cast<uint32_t>(static_cast<int32_t>(uint32_t{code} << spare_bits) >> spare_bits);
    return info(Of).kind == NumberKind::signed_integer ? with_sign : encode(code);
  }
};

// f32 and bf16, which are a float's leading bits.
template <DType Of>
struct WideFloatCodec {
  using Code = CodeOf<Of>;

  static constexpr Code encode(uint32_t word) {
    return static_cast<Code>(Of == DType::f32 ? word : nearest_bf16_bits(word) >> 16);
  }
  static constexpr uint32_t decode(Code code) { return uint32_t{code} << (word_bits - bit_size(Of)); }
};

// Floats with a shorter exponent than that of f32.
template <DType Of>
struct NarrowFloatCodec {
  using Code = CodeOf<Of>;
  static constexpr DTypeInfo row = info(Of);
  static constexpr uint32_t dropped_bits = 23 - row.mantissa_bits;
  static constexpr uint32_t rebias = (127U - row.exponent_bias) << 23;
  static constexpr uint32_t smallest_normal = rebias + (1U << 23);
  static constexpr uint32_t sign = 1U << (row.bits - 1);
  static constexpr uint32_t mantissa = low_bits(row.mantissa_bits);
  // What a magnitude that is too large becomes.
  static constexpr uint32_t overflow_code = row.specials == Specials::ieee       ? sign - 1 - mantissa
                                            : row.specials == Specials::nan_zero ? sign
                                                                                 : sign - 1;
  // Floats next to this one are as far apart as the subnormals, so an addition rounds to them.
  static constexpr uint32_t subnormal_anchor = smallest_normal + (dropped_bits << 23);

  static constexpr Code encode(uint32_t bits) {
    const uint32_t magnitude = bits & ~sign_bit;
    const uint32_t half = (1U << (dropped_bits - 1)) - 1 + ((magnitude >> dropped_bits) & 1);
    const uint32_t normal = std::min((magnitude - rebias + half) >> dropped_bits, overflow_code);
    const uint32_t subnormal = bits_of(float_of(magnitude) + float_of(subnormal_anchor)) - subnormal_anchor;
    const uint32_t payload = (magnitude >> dropped_bits) & mantissa;
    const uint32_t ieee_nan = overflow_code | (payload == 0 ? (mantissa + 1) / 2 : payload);
    const uint32_t nan = row.specials == Specials::ieee ? ieee_nan : row.specials == Specials::none ? 0 : overflow_code;
    const uint32_t code = magnitude > infinity_bits ? nan : magnitude < smallest_normal ? subnormal : normal;
    const bool has_sign = row.specials != Specials::nan_zero || code != 0;
    return static_cast<Code>(has_sign ? code | ((bits & sign_bit) >> (word_bits - row.bits)) : 0);
  }

  static constexpr uint32_t decode(Code stored) {
    const uint32_t code = stored & (sign - 1);
    const uint32_t normal = (code << dropped_bits) + rebias;
    const uint32_t subnormal = bits_of(float_of(subnormal_anchor + code) - float_of(subnormal_anchor));
    const uint32_t special = infinity_bits | (code << dropped_bits);
    const bool is_special = row.specials != Specials::none && code >= overflow_code;
    const uint32_t magnitude = is_special ? special : code <= mantissa ? subnormal : normal;
    const bool is_the_nan = row.specials == Specials::nan_zero && stored == sign;
    return is_the_nan ? quiet_nan_bits : magnitude | ((stored & sign) << (word_bits - row.bits));
  }
};

// fp8_e8m0, the scale of a block in the microscaling formats: the exponent of an f32. What is not positive becomes NaN.
struct ExponentCodec {
  using Code = uint8_t;
  static constexpr uint32_t nan = 0xFF;
  static constexpr uint32_t half = 1U << 22;  // also the lowest value, 2^-127, which is a subnormal f32

  static constexpr Code encode(uint32_t bits) {
    return static_cast<Code>(bits == 0 || bits >= infinity_bits ? nan : bits <= half ? 0 : (bits + half) >> 23);
  }
  static constexpr uint32_t decode(Code code) {
    return code == nan ? quiet_nan_bits : std::max(uint32_t{code} << 23, half);
  }
};

template <DType Of>
constexpr auto codec_of() {
  if constexpr (!is_float(Of)) {
    return IntegerCodec<Of>();
  } else if constexpr (Of == DType::f32 || Of == DType::bf16) {
    return WideFloatCodec<Of>();
  } else if constexpr (Of == DType::fp8_e8m0) {
    return ExponentCodec();
  } else {
    return NarrowFloatCodec<Of>();
  }
}

// Calls `visit` with the type's codec.
template <typename Visitor>
auto with_codec(DType dtype, const Visitor& visit) {
  switch (dtype) {
#define TYPE(name, ...) \
  case DType::name:     \
    return visit(codec_of<DType::name>());
#include "isa/types.def"
#undef TYPE
  }
  __builtin_unreachable();
}

}  // namespace tpusim
