#include "isa/values/number_format.hpp"

#include <algorithm>
#include <cstring>

#include "isa/values/codec.hpp"
#include "isa/values/rounding.hpp"

namespace tpusim {
namespace {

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

bool is_whole_word(DType dtype) { return bit_size(dtype) == word_bits && dtype != DType::boolean; }

void round_words(DType dtype, const void* source, void* result, int64_t count) {
  if (is_whole_word(dtype)) return copy_words(source, result, count);
  with_codec(dtype, [&]<typename Codec>(Codec) {
    transform_elements<uint32_t>(source, result, count,
                                 [](uint32_t word) { return Codec::decode(Codec::encode(word)); });
  });
}

// Whether a NaN of this type has room for the mark of uninitialised data.
bool can_be_marked(DType dtype) {
  return is_float(dtype) &&
         with_codec(dtype, []<typename Codec>(Codec) { return is_poison(Codec::decode(Codec::encode(poison_bits))); });
}

template <typename Codec>
int64_t find_mark(const std::byte* stored, int64_t count) {
  const auto is_marked = [stored](int64_t i) {
    typename Codec::Code element;
    std::memcpy(&element, stored + i * sizeof element, sizeof element);
    return is_poison(Codec::decode(element));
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
  if (is_whole_word(dtype)) return copy_words(stored, words, count);
  with_codec(dtype, [&]<typename Codec>(Codec) {
    using Code = typename Codec::Code;
    transform_elements<Code>(stored, words, count, [](Code code) { return Codec::decode(code); });
  });
}

void encode(DType dtype, const void* words, std::byte* stored, int64_t count) {
  if (is_whole_word(dtype)) return copy_words(words, stored, count);
  with_codec(dtype, [&]<typename Codec>(Codec) {
    transform_elements<uint32_t>(words, stored, count, [](uint32_t word) { return Codec::encode(word); });
  });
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
  } else if (from == DType::u32) {
    transform_elements<uint32_t>(source, result, count, [](uint32_t value) { return static_cast<float>(value); });
    round_words(to, result, result, count);
  } else if (is_float(to)) {
    transform_elements<int32_t>(source, result, count, [](int32_t value) { return static_cast<float>(value); });
    round_words(to, result, result, count);
  } else if (to == DType::boolean) {
    transform_elements<float>(source, result, count, [](float value) { return value != 0 ? 1 : 0; });
  } else if (to == DType::u32) {
    transform_elements<float>(source, result, count, [](float value) { return saturate_unsigned(value); });
  } else {
    const IntegerRange range = range_of(to);
    transform_elements<float>(source, result, count, [range](float value) { return saturate(value, range); });
  }
}

void fill_with_poison(DType dtype, std::byte* stored, int64_t count) {
  constexpr uint32_t odd_pattern = 0xA5A5A5A5;
  constexpr uint32_t plain_nan = ~sign_bit;
  const uint32_t word = can_be_marked(dtype) ? poison_bits : is_float(dtype) ? plain_nan : odd_pattern;
  if (dtype == DType::boolean) return fill_with(word, stored, count);
  with_codec(dtype, [&]<typename Codec>(Codec) { fill_with(Codec::encode(word), stored, count); });
}

int64_t find_poison(DType dtype, const std::byte* stored, int64_t count) {
  if (!can_be_marked(dtype)) return -1;
  return with_codec(dtype, [&]<typename Codec>(Codec) { return find_mark<Codec>(stored, count); });
}

}  // namespace tpusim
