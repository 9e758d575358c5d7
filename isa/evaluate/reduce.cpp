// Reductions along one axis. This file alone is built with leave to reorder float additions, so that sums vectorise.
#include <algorithm>
#include <functional>

#include "isa/evaluate/operations.hpp"
#include "isa/evaluate/rows.hpp"
#include "isa/values/rounding.hpp"

namespace tpusim {
namespace {

// Folds keys with `combine`. `key` makes one of a word, and `word` turns the last one back.
template <typename Word, typename Combine, typename ToKey = std::identity, typename ToWord = std::identity>
void fold(const AroundAxis& shape, const Word* source, Word* result, Word neutral, Combine combine, ToKey key = {},
          ToWord word = {}) {
  const auto [outer, size, inner] = shape;
  for (int64_t slab = 0; slab < outer; ++slab, source += size * inner, result += inner) {
    if (inner == 1) {
      Word total = neutral;
      for (int64_t i = 0; i < size; ++i) total = combine(total, key(source[i]));
      *result = word(total);
      continue;
    }
    std::fill_n(result, inner, neutral);
    for (int64_t row = 0; row < size; ++row) {
      for (int64_t i = 0; i < inner; ++i) result[i] = combine(result[i], key(source[row * inner + i]));
    }
    std::transform(result, result + inner, result, word);
  }
}

constexpr auto larger = [](int32_t a, int32_t b) { return std::max(a, b); };

// Integer maxima vectorise, where those of floats with NaN do not. So each float gets an integer that keeps its order,
// with every NaN above infinity. A minimum is the maximum with the signs flipped.
void float_extreme(const AroundAxis& shape, const int32_t* source, int32_t* result, uint32_t flip) {
  const auto ordered = [](int32_t bits) { return bits ^ ((bits >> 31) & INT32_MAX); };
  // This turns the negative NaNs, which would come first, round to the far end.
  constexpr uint32_t nans_of_one_sign = ~(sign_bit | infinity_bits);
  const auto key = [=](uint32_t bits) {
    return static_cast<int32_t>(ordered(static_cast<int32_t>(bits ^ flip)) - nans_of_one_sign);
  };
  const auto word = [=](uint32_t best) {
    return static_cast<int32_t>(ordered(static_cast<int32_t>(best + nans_of_one_sign)) ^ flip);
  };
  fold(shape, source, result, INT32_MIN, larger, key, word);
}

// The bits to flip in an integer, so that the one that is sought is the largest as an int32.
int32_t order_flip(DType dtype, bool is_minimum) {
  return (is_minimum ? -1 : 0) ^ (is_unsigned(dtype) ? INT32_MIN : 0);
}

void extreme(const Tile& source, int64_t axis, bool is_minimum, Tile& result) {
  const AroundAxis shape(source.type().shape, axis);
  const DType dtype = source.type().dtype;
  if (is_float(dtype)) return float_extreme(shape, source.integers(), result.integers(), is_minimum ? sign_bit : 0);
  const auto ordered = [flip = order_flip(dtype, is_minimum)](int32_t word) { return word ^ flip; };
  fold(shape, source.integers(), result.integers(), INT32_MIN, larger, ordered, ordered);
}

// `beats(a, b)` says whether a word is better than an earlier one.
template <typename Word, typename Beats>
void find_best(const AroundAxis& shape, const Word* source, int32_t* result, Beats beats) {
  for (int64_t i = 0; i < shape.outer * shape.inner; ++i) {
    const Word* const line = source + i / shape.inner * shape.size * shape.inner + i % shape.inner;
    int32_t best = 0;
    for (int32_t index = 1; index < shape.size; ++index) {
      if (beats(line[index * shape.inner], line[best * shape.inner])) best = index;
    }
    result[i] = best;
  }
}

void index_of_extreme(const Tile& source, int64_t axis, bool is_minimum, Tile& result) {
  const AroundAxis shape(source.type().shape, axis);
  const int32_t flip = order_flip(source.type().dtype, is_minimum);
  if (!is_float(source.type().dtype)) {
    return find_best(shape, source.integers(), result.integers(),
                     [=](int32_t a, int32_t b) { return (a ^ flip) > (b ^ flip); });
  }
  find_best(shape, source.floats(), result.integers(),
            [=](float a, float b) { return !is_nan(b) && (is_nan(a) || (is_minimum ? a < b : a > b)); });
}

}  // namespace

void reduce_sum(const Tile& source, int64_t axis, Tile& result) {
  const AroundAxis shape(source.type().shape, axis);
  if (is_float(source.type().dtype)) {
    fold(shape, source.floats(), result.floats(), 0.F, std::plus<>());
  } else {
    fold(shape, source.integers(), result.integers(), 0,
         [](uint32_t a, uint32_t b) { return static_cast<int32_t>(a + b); });
  }
  round_to_type(result);
}

void reduce_max(const Tile& source, int64_t axis, Tile& result) { extreme(source, axis, false, result); }
void reduce_min(const Tile& source, int64_t axis, Tile& result) { extreme(source, axis, true, result); }

void argmax(const Tile& source, int64_t axis, Tile& result) { index_of_extreme(source, axis, false, result); }
void argmin(const Tile& source, int64_t axis, Tile& result) { index_of_extreme(source, axis, true, result); }

}  // namespace tpusim
