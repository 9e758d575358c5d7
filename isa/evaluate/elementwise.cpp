// Elementwise instructions of two or three operands, which broadcast.
#include <algorithm>
#include <functional>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "isa/evaluate/operations.hpp"
#include "isa/evaluate/rows.hpp"
#include "isa/values/rounding.hpp"

namespace tpusim {
namespace {

// Along a row, an operand either advances or repeats one word. Each mix of the two compiles to a loop of its own.
template <typename Word>
struct Advancing {
  const Word* __restrict words;
  Word operator[](int64_t i) const { return words[i]; }
};

template <typename Word>
struct Repeating {
  Word word;
  explicit Repeating(const Word* words) : word(*words) {}
  Word operator[](int64_t /*unused*/) const { return word; }
};

template <typename Result, typename Function, typename... Readers>
void map_row(Function function, int64_t length, Result* __restrict result, Readers... readers) {
  for (int64_t i = 0; i < length; ++i) result[i] = function(readers[i]...);
}

template <typename Word, typename... Readers, size_t Count, typename Result, typename Function>
void map_rows(Function function, const Rows<Count>& rows, const std::array<const Word*, Count>& words, Result* result) {
  if constexpr (sizeof...(Readers) == Count) {
    [&]<size_t... N>(std::index_sequence<N...>) {
      rows.for_each([&](int64_t first, const auto& offsets) {
        map_row(function, rows.length(), result + first, Readers{words[N] + offsets[N]}...);
      });
    }
    (std::make_index_sequence<Count>());
  } else if (rows.stride(sizeof...(Readers)) == 0) {
    map_rows<Word, Readers..., Repeating<Word>>(function, rows, words, result);
  } else {
    map_rows<Word, Readers..., Advancing<Word>>(function, rows, words, result);
  }
}

template <typename Word, typename AnyTile>
auto* words_of(AnyTile& tile) {
  if constexpr (std::is_same_v<Word, float>) {
    return tile.floats();
  } else {
    return tile.integers();
  }
}

template <typename Word, typename Function, typename... Tiles>
void map(Function function, Tile& result, const Tiles&... operands) {
  using Result = decltype(function(*words_of<Word>(operands)...));
  const Shape& shape = result.type().shape;
  const Rows<sizeof...(Tiles)> rows(shape, {strides_of(operands.type().shape, shape.size())...});
  map_rows<Word>(function, rows, std::array{words_of<Word>(operands)...}, words_of<Result>(result));
}

template <typename Word>
void compare(Opcode opcode, const Tile& left, const Tile& right, Tile& result) {
  const auto each = [&](auto function) { map<Word>(function, result, left, right); };
  switch (opcode) {
    case Opcode::equal: return each(std::equal_to<Word>());
    case Opcode::not_equal: return each(std::not_equal_to<Word>());
    case Opcode::less: return each(std::less<Word>());
    default: return each(std::less_equal<Word>());
  }
}

void float_arithmetic(Opcode opcode, const Tile& left, const Tile& right, Tile& result) {
  const auto each = [&](auto function) { map<float>(function, result, left, right); };
  switch (opcode) {
    case Opcode::add: return each(std::plus<>());
    case Opcode::subtract: return each(std::minus<>());
    case Opcode::multiply: return each(std::multiplies<>());
    case Opcode::minimum: return each([](float a, float b) { return is_nan(a) || a < b ? a : b; });
    case Opcode::maximum: return each([](float a, float b) { return is_nan(a) || a > b ? a : b; });
    default: throw std::logic_error("not an instruction on two floats");
  }
}

// Unsigned words wrap, where signed ones would overflow.
void integer_arithmetic(Opcode opcode, const Tile& left, const Tile& right, Tile& result) {
  const auto each = [&](auto function) { map<int32_t>(function, result, left, right); };
  const uint32_t own_bits = UINT32_MAX >> (32 - 8 * byte_size(result.type().dtype));
  switch (opcode) {
    case Opcode::add: return each(std::plus<uint32_t>());
    case Opcode::subtract: return each(std::minus<uint32_t>());
    case Opcode::multiply: return each(std::multiplies<uint32_t>());
    case Opcode::quotient: return each([](int64_t a, int64_t b) { return b == 0 ? 0 : a / b; });
    case Opcode::remainder: return each([](int64_t a, int64_t b) { return b == 0 ? 0 : a % b; });
    case Opcode::minimum: return each([](int32_t a, int32_t b) { return std::min(a, b); });
    case Opcode::maximum: return each([](int32_t a, int32_t b) { return std::max(a, b); });
    case Opcode::bit_and: return each(std::bit_and<>());
    case Opcode::bit_or: return each(std::bit_or<>());
    case Opcode::bit_xor: return each(std::bit_xor<>());
    case Opcode::shift_left: return each([](uint32_t a, int32_t b) { return a << (b & 31); });
    case Opcode::shift_right: return each([](int32_t a, int32_t b) { return a >> (b & 31); });
    case Opcode::shift_logical: return each([own_bits](uint32_t a, int32_t b) { return (a & own_bits) >> (b & 31); });
    default: throw std::logic_error("not an instruction on two integers");
  }
}

}  // namespace

void binary(Opcode opcode, const Tile& a, const Tile& b, Tile& result) {
  const bool on_floats = is_float(a.type().dtype);
  if (is_comparison(opcode)) return (on_floats ? compare<float> : compare<int32_t>)(opcode, a, b, result);
  (on_floats ? float_arithmetic : integer_arithmetic)(opcode, a, b, result);
  round_to_type(result);
}

void select(const Tile& mask, const Tile& chosen, const Tile& otherwise, Tile& result) {
  map<int32_t>([](int32_t set, int32_t a, int32_t b) { return set != 0 ? a : b; }, result, mask, chosen, otherwise);
}

}  // namespace tpusim
