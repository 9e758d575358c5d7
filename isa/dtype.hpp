// The rows of the table of element types, as C++.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tpusim {

enum class DType : uint8_t {
#define TYPE(name, ...) name,
#include "isa/types.def"
#undef TYPE
};

enum class NumberKind : uint8_t { mask, signed_integer, unsigned_integer, floating };

// Which codes of a floating-point type are not numbers.
enum class Specials : uint8_t {
  none,      // every code is a number, so a value that is too large becomes the largest
  ieee,      // the highest exponent holds the infinities and the NaNs
  nan_last,  // the highest code of each sign is NaN, and there is no infinity
  nan_zero,  // the code of -0 is the only NaN, and there is no infinity
};

struct DTypeInfo {
  DType dtype;
  NumberKind kind;
  int bits;
  int mantissa_bits;
  int exponent_bias;
  Specials specials;
  std::array<std::string_view, 5> spellings;
};

inline constexpr std::array dtype_table{
#define TYPE(name, kind, bits, mantissa_bits, bias, specials, ...) \
  DTypeInfo{DType::name, NumberKind::kind, bits, mantissa_bits, bias, Specials::specials, {__VA_ARGS__}},
#include "isa/types.def"
#undef TYPE
};

constexpr const DTypeInfo& info(DType dtype) { return dtype_table[static_cast<size_t>(dtype)]; }

constexpr std::string_view name(DType dtype) { return info(dtype).spellings[0]; }
// Takes any of a row's spellings, in any case.
std::optional<DType> parse_dtype(std::string_view text);

constexpr bool is_float(DType dtype) { return info(dtype).kind == NumberKind::floating; }
constexpr bool is_unsigned(DType dtype) { return info(dtype).kind == NumberKind::unsigned_integer; }
constexpr bool is_integer(DType dtype) { return info(dtype).kind == NumberKind::signed_integer || is_unsigned(dtype); }

constexpr int word_bits = 32;
// An element's size on the chip.
constexpr int bit_size(DType dtype) { return info(dtype).bits; }
// How many neighbouring rows share one word.
constexpr int packing(DType dtype) { return word_bits / bit_size(dtype); }
// What that many elements take on the chip.
constexpr int64_t chip_bytes(DType dtype, int64_t count) { return (count * bit_size(dtype) + 7) / 8; }
// An element's size in the host's arrays, where none takes less than a byte, as in NumPy.
constexpr int byte_size(DType dtype) { return (bit_size(dtype) + 7) / 8; }

// The integer type of that width. There is one for each width that any type has.
DType integer_type(int bits, bool is_unsigned = false);

struct IntegerRange {
  int64_t lowest;
  int64_t highest;
};

// The values of an integer type or a mask.
constexpr IntegerRange range_of(DType dtype) {
  const int64_t codes = int64_t{1} << (dtype == DType::boolean ? 1 : bit_size(dtype));
  return info(dtype).kind == NumberKind::signed_integer ? IntegerRange{-codes / 2, codes / 2 - 1}
                                                        : IntegerRange{0, codes - 1};
}

}  // namespace tpusim
