// Elementwise instructions of two or three operands, which broadcast.
#include <algorithm>
#include <cmath>
#include <functional>
#include <type_traits>
#include <utility>

#include "isa/evaluate/operations.hpp"
#include "isa/evaluate/rows.hpp"
#include "isa/opcode_table.hpp"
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

using PairFunction = void (*)(const Tile& a, const Tile& b, Tile& result);

// Applies a function of two words, which it sees as `Number`s. One with a third parameter is told the type's width.
template <typename Number, typename Function>
void map_pairs(const Tile& a, const Tile& b, Tile& result) {
  using Word = std::conditional_t<std::is_same_v<Number, float>, float, int32_t>;
  const auto function = [bits = bit_size(a.type().dtype)](Number x, Number y) {
    if constexpr (std::is_invocable_v<Function, Number, Number, int>) {
      return Function{}(x, y, bits);
    } else {
      return Function{}(x, y);
    }
  };
  map<Word>(function, result, a, b);
}

template <typename Function>
constexpr PairFunction on_floats(Function /*unused*/) {
  return map_pairs<float, Function>;
}

struct IntegerPairFunction {
  PairFunction on_signed = nullptr;
  PairFunction on_unsigned = nullptr;
};

// For a function that gives the same bits whatever the sign. Unsigned words wrap, where signed ones would overflow.
template <typename Function>
constexpr IntegerPairFunction on_bits(Function /*unused*/) {
  return {map_pairs<uint32_t, Function>, map_pairs<uint32_t, Function>};
}

template <typename Function>
constexpr IntegerPairFunction by_sign(Function /*unused*/) {
  return {map_pairs<int32_t, Function>, map_pairs<uint32_t, Function>};
}

constexpr int64_t widened(int32_t word) { return word; }
constexpr uint64_t widened(uint32_t word) { return word; }

template <Traits On>
constexpr bool takes_pair(Opcode opcode) {
  return has(opcode, On) && info(opcode).operands.starts_with("Tvv");
}

// clang-format off
constexpr OpcodeTable<PairFunction> float_pairs{takes_pair<Traits::on_floats>, {
    {Opcode::add,           on_floats(std::plus<>())},
    {Opcode::subtract,      on_floats(std::minus<>())},
    {Opcode::multiply,      on_floats(std::multiplies<>())},
    {Opcode::divide,        on_floats(std::divides<>())},
    {Opcode::remainder,     on_floats([](float a, float b) { return std::fmod(a, b); })},
    {Opcode::power,         on_floats([](float a, float b) { return std::pow(a, b); })},
    {Opcode::atan2,         on_floats([](float a, float b) { return std::atan2(a, b); })},
    {Opcode::minimum,       on_floats([](float a, float b) { return is_nan(a) || a < b ? a : b; })},
    {Opcode::maximum,       on_floats([](float a, float b) { return is_nan(a) || a > b ? a : b; })},
    {Opcode::equal,         on_floats(std::equal_to<>())},
    {Opcode::not_equal,     on_floats(std::not_equal_to<>())},
    {Opcode::less,          on_floats(std::less<>())},
    {Opcode::less_equal,    on_floats(std::less_equal<>())},
}};

constexpr OpcodeTable<IntegerPairFunction> integer_pairs{takes_pair<Traits::on_integers>, {
    {Opcode::add,           on_bits(std::plus<>())},
    {Opcode::subtract,      on_bits(std::minus<>())},
    {Opcode::multiply,      on_bits(std::multiplies<>())},
    {Opcode::multiply_high, by_sign([](auto a, auto b, int bits) { return (widened(a) * b) >> bits; })},
    {Opcode::quotient,      by_sign([](auto a, auto b) { return b == 0 ? 0 : widened(a) / b; })},
    {Opcode::remainder,     by_sign([](auto a, auto b) { return b == 0 ? 0 : widened(a) % b; })},
    {Opcode::minimum,       by_sign([](auto a, auto b) { return std::min(a, b); })},
    {Opcode::maximum,       by_sign([](auto a, auto b) { return std::max(a, b); })},
    {Opcode::bit_and,       on_bits(std::bit_and<>())},
    {Opcode::bit_or,        on_bits(std::bit_or<>())},
    {Opcode::bit_xor,       on_bits(std::bit_xor<>())},
    {Opcode::shift_left,    on_bits([](auto a, auto b) { return a << (b & 31); })},
    {Opcode::shift_right,   by_sign([](auto a, auto b) { return a >> (b & 31); })},
    {Opcode::shift_logical, on_bits([](auto a, auto b, int bits) { return (a & low_bits(bits)) >> (b & 31); })},
    {Opcode::equal,         on_bits(std::equal_to<>())},
    {Opcode::not_equal,     on_bits(std::not_equal_to<>())},
    {Opcode::less,          by_sign(std::less<>())},
    {Opcode::less_equal,    by_sign(std::less_equal<>())},
}};
// clang-format on

}  // namespace

void binary(Opcode opcode, const Tile& a, const Tile& b, Tile& result) {
  const DType dtype = a.type().dtype;
  const auto [on_signed, on_unsigned] = integer_pairs[opcode];
  (is_float(dtype) ? float_pairs[opcode] : is_unsigned(dtype) ? on_unsigned : on_signed)(a, b, result);
  if (!is_comparison(opcode)) round_to_type(result);
}

void select(const Tile& mask, const Tile& chosen, const Tile& otherwise, Tile& result) {
  map<int32_t>([](int32_t set, int32_t a, int32_t b) { return set != 0 ? a : b; }, result, mask, chosen, otherwise);
}

}  // namespace tpusim
