// Everything here is integer arithmetic or a basic IEEE operation: libm and the standard library's distributions
// differ between hosts.
#include "isa/values/fill.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <unordered_map>

#include "isa/values/number_format.hpp"
#include "isa/values/random.hpp"
#include "isa/values/rounding.hpp"
#include "support/error.hpp"
#include "support/threads.hpp"

namespace tpusim {
namespace {

// For x in (0, 1]: x = m 2^e with m near 1, and log m = 2 atanh((m - 1) / (m + 1)).
inline float series_log(float x) {
  const int32_t exponent = static_cast<int32_t>(bits_of(x) - bits_of(std::numbers::sqrt2_v<float> / 2)) >> 23;
  const float m = float_of(bits_of(x) - (static_cast<uint32_t>(exponent) << 23));
  const float s = (m - 1) / (m + 1);
  const float s2 = s * s;
  const float atanh = s * (1 + s2 * (1.F / 3 + s2 * (1.F / 5 + s2 * (1.F / 7))));
  return 2 * atanh + static_cast<float>(exponent) * std::numbers::ln2_v<float>;
}

// These two are for x within a quarter turn of zero.
inline float series_sin(float x) {
  const float x2 = x * x;
  return x * (1 - x2 * (1.F / 6 - x2 * (1.F / 120 - x2 * (1.F / 5040 - x2 * (1.F / 362880 - x2 * (1.F / 39916800))))));
}

inline float series_cos(float x) {
  const float x2 = x * x;
  return 1 - x2 * (1.F / 2 - x2 * (1.F / 24 - x2 * (1.F / 720 - x2 * (1.F / 40320 - x2 * (1.F / 3628800)))));
}

constexpr int64_t chunk_size = 1024;
using Chunk = std::array<float, chunk_size>;

// The Box-Muller transform. The angle covers half a turn, and one more bit picks the half.
void draw_normal(const Fill& fill, Random random, int64_t first, Chunk& values) {
  const auto mean = static_cast<float>(fill.low);
  const auto deviation = static_cast<float>(fill.high);
  for (int64_t i = 0; i < chunk_size / 2; ++i) {
    const uint64_t bits = random[first + i];
    const float uniform = (static_cast<float>(static_cast<int32_t>(bits >> 33)) + 0.5F) * 0x1p-31F;
    const float radius = deviation * std::sqrt(-2 * series_log(uniform));
    const float angle = static_cast<float>(static_cast<int32_t>(bits)) * (std::numbers::pi_v<float> * 0x1p-32F);
    const uint32_t half = static_cast<uint32_t>(bits >> 32) << 31;
    values[i] = mean + radius * series_sin(angle);
    values[i + chunk_size / 2] = mean + radius * float_of(bits_of(series_cos(angle)) ^ half);
  }
}

void draw_uniform(const Fill& fill, Random random, int64_t first, Chunk& values) {
  if (fill.low == fill.high) return values.fill(static_cast<float>(fill.low));
  for (int64_t i = 0; i < chunk_size; ++i) {
    const double share = static_cast<int32_t>(random[first + i] >> 33) * 0x1p-31;
    values[i] = static_cast<float>(fill.low + (fill.high - fill.low) * share);
  }
}

// `draw(first)` gives the words of the chunk that starts at that element.
template <typename Draw>
Tensor from_chunks(const Type& type, const Draw& draw) {
  Tensor tensor = Tensor::zeros(type);
  const int64_t count = tensor.size();
  for_each_row(cdiv(count, chunk_size), chunk_size, [&](int64_t chunk) {
    const int64_t first = chunk * chunk_size;
    encode(type.dtype, draw(first).data(), &tensor.bytes[first * byte_size(type.dtype)],
           std::min(chunk_size, count - first));
  });
  return tensor;
}

Tensor draw_floats(const Fill& fill, const Type& type, Random random) {
  return from_chunks(type, [&](int64_t first) {
    Chunk values;
    (fill.kind == Fill::Kind::normal ? draw_normal : draw_uniform)(fill, random, first, values);
    if (!is_float(type.dtype)) {
      for (float& value : values) value = std::nearbyint(value);
      convert_words(DType::f32, values.data(), type.dtype, values.data(), chunk_size);
    }
    return values;
  });
}

Tensor draw_integers(const Fill& fill, const Type& type, Random random) {
  const auto low = static_cast<int64_t>(fill.low);
  const int64_t choices = static_cast<int64_t>(fill.high) - low + 1;
  return from_chunks(type, [&](int64_t first) {
    std::array<int32_t, chunk_size> values;
    for (int64_t i = 0; i < chunk_size; ++i) values[i] = static_cast<int32_t>(low + random.below(choices, first + i));
    return values;
  });
}

// A Fisher-Yates shuffle that remembers only the cards it has moved, so that a few of many cost little.
std::vector<int32_t> deal(int64_t deck_size, int64_t count, Random random) {
  std::vector<int32_t> dealt(count);
  // The places that are dealt from are laid out. Of the rest, which may be billions, only those that change are kept.
  std::vector<int32_t> laid_out(std::min(deck_size, count));
  std::unordered_map<int64_t, int32_t> moved;
  const auto card = [&](int64_t place) -> int32_t& {
    return place < std::ssize(laid_out) ? laid_out[place] : moved.try_emplace(place, place).first->second;
  };
  for (int64_t i = 0; i < count; ++i) {
    const int64_t top = i % deck_size;
    if (top == 0) std::iota(laid_out.begin(), laid_out.end(), 0);
    dealt[i] = std::exchange(card(top + random.below(deck_size - top, i)), int32_t{laid_out[top]});
  }
  return dealt;
}

template <typename Number>
std::vector<Number> with_sorted_rows(std::vector<Number> values, const Shape& shape) {
  const int64_t columns = planes_of(shape).columns;
  for (auto row = values.begin(); row != values.end(); row += columns) std::sort(row, row + columns);
  return values;
}

bool has_value_for_each_row(const Fill& fill, const Type& type) {
  return type.rank() > 1 && std::ssize(fill.values) * type.shape.back() == element_count(type.shape);
}

std::vector<int32_t> each_repeated(const std::vector<int32_t>& values, int64_t times) {
  std::vector<int32_t> repeated;
  for (const int32_t value : values) repeated.insert(repeated.end(), times, value);
  return repeated;
}

void check_whole_number(double value, DType dtype) {
  const auto [lowest, highest] = range_of(dtype);
  if (value != std::floor(value) || value < static_cast<double>(lowest) || value > static_cast<double>(highest)) {
    refuse("{} cannot be generated as {}; give a whole number from {} to {}", value, name(dtype), lowest, highest);
  }
}

}  // namespace

Fill default_fill(DType dtype) {
  if (is_float(dtype)) return dtype == DType::fp8_e8m0 ? Fill{Fill::Kind::uniform, 0.5, 2} : Fill();
  // As symmetric quantization makes them, and small enough that their sums do not overflow.
  const auto highest = static_cast<double>(std::min<int64_t>(range_of(dtype).highest, is_unsigned(dtype) ? 255 : 127));
  return {Fill::Kind::uniform, range_of(dtype).lowest < 0 ? -highest : 0, highest};
}

void check_fill(const Fill& fill, const Type& type) {
  const bool is_finite = std::isfinite(fill.low) && std::isfinite(fill.high);
  switch (fill.kind) {
    case Fill::Kind::normal:
      if (!is_finite || fill.high < 0) refuse("a normal fill needs a finite mean and a deviation of 0 or more");
      return;
    case Fill::Kind::uniform:
    case Fill::Kind::sorted:
      if (fill.low != fill.high && !(is_finite && fill.low < fill.high)) {
        refuse("nothing can be drawn from {} to {}; give finite ends, the lower first", fill.low, fill.high);
      }
      if (is_float(type.dtype)) return;
      check_whole_number(fill.low, type.dtype);
      return check_whole_number(fill.high, type.dtype);
    case Fill::Kind::shuffled:
      if (fill.high < 1) refuse("a shuffle needs at least one number, not {}", fill.high);
      return check_whole_number(fill.high - 1, type.dtype);
    case Fill::Kind::values:
      if (std::ssize(fill.values) != element_count(type.shape) && !has_value_for_each_row(fill, type)) {
        refuse("{} needs {} values, not {}", to_string(type), element_count(type.shape), fill.values.size());
      }
      for (const int32_t value : fill.values) check_whole_number(value, type.dtype);
      return;
  }
}

Tensor generate(const Fill& fill, const Type& type, uint64_t seed, std::string_view name) {
  check_fill(fill, type);
  const Random random(seed, name);
  if (fill.kind == Fill::Kind::values) {
    return Tensor::from_integers(type, each_repeated(fill.values, element_count(type.shape) / std::ssize(fill.values)));
  }
  if (fill.kind == Fill::Kind::shuffled) {
    return Tensor::from_integers(type, deal(static_cast<int64_t>(fill.high), element_count(type.shape), random));
  }
  const bool as_floats = is_float(type.dtype) || fill.kind == Fill::Kind::normal;
  Tensor drawn = as_floats ? draw_floats(fill, type, random) : draw_integers(fill, type, random);
  if (fill.kind != Fill::Kind::sorted || fill.low == fill.high) return drawn;
  return as_floats ? Tensor::from_floats(type, with_sorted_rows(drawn.floats(), type.shape))
                   : Tensor::from_integers(type, with_sorted_rows(drawn.integers(), type.shape));
}

}  // namespace tpusim
