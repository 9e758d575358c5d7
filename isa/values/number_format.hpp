// Moves elements between their stored form and the 32-bit words that tiles compute in.
// A word holds a float for every floating-point type, and an int32 for integers and masks (0 or 1). A u32 keeps its
// bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "isa/type.hpp"

namespace tpusim {

// Fresh memory holds this NaN. Its mark survives arithmetic and bf16, so uninitialised data can be told from other
// NaNs.
constexpr uint32_t poison_bits = 0x7FE50000;
constexpr bool is_poison(uint32_t float_bits) { return (float_bits & 0x7FFF0000) == poison_bits; }

void decode(DType dtype, const std::byte* stored, void* words, int64_t count);
// Floats round to nearest even; integers wrap.
void encode(DType dtype, const void* words, std::byte* stored, int64_t count);
// Rounds floats in place to the nearest that `dtype` holds. A value that is too large becomes infinity, or NaN in a
// type without one, or the largest number in a type with neither.
void round_to(DType dtype, float* values, int64_t count);
// Wraps integers in place to the width of `dtype`. A mask becomes 1 where it is not zero.
void wrap_to(DType dtype, int32_t* values, int64_t count);
// As the `convert` instruction. The two arrays of words may be the same one.
void convert_words(DType from, const void* source, DType to, void* result, int64_t count);

// Types without room for the mark get a plain NaN (fp8) or a fixed odd pattern (integers).
void fill_with_poison(DType dtype, std::byte* stored, int64_t count);
// The index of the first marked NaN, or -1.
int64_t find_poison(DType dtype, const std::byte* stored, int64_t count);

}  // namespace tpusim
