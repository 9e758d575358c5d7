// Elementwise instructions of two or three operands, which broadcast.
#include <algorithm>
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

// Makes a function of two tiles from a function of two words.
template <typename Word>
struct OnPairs {
  void (*apply)(const Tile& a, const Tile& b, Tile& result) = nullptr;

  OnPairs() = default;
  template <typename Function>
  constexpr OnPairs(Function /*unused*/)  // NOLINT(*-explicit-constructor)
      : apply([](const Tile& a, const Tile& b, Tile& result) {
          // A function with a third parameter is told the width of the type.
          if constexpr (std::is_invocable_v<Function, Word, Word, int>) {
            const int bits = bit_size(a.type().dtype);
            map<Word>([bits](Word x, Word y) { return Function{}(x, y, bits); }, result, a, b);
          } else {
            map<Word>(Function{}, result, a, b);
          }
        }) {}
};

template <Traits On>
constexpr bool takes_pair(Opcode opcode) {
  return has(opcode, On) && info(opcode).operands == "Tvv";
}

// clang-format off
constexpr OpcodeTable<OnPairs<float>> float_pairs{takes_pair<Traits::on_floats>, {
    {Opcode::add,           std::plus<>()},
    {Opcode::subtract,      std::minus<>()},
    {Opcode::multiply,      std::multiplies<>()},
    {Opcode::minimum,       [](float a, float b) { return is_nan(a) || a < b ? a : b; }},
    {Opcode::maximum,       [](float a, float b) { return is_nan(a) || a > b ? a : b; }},
    {Opcode::equal,         std::equal_to<>()},
    {Opcode::not_equal,     std::not_equal_to<>()},
    {Opcode::less,          std::less<>()},
    {Opcode::less_equal,    std::less_equal<>()},
}};

// Unsigned words wrap, where signed ones would overflow.
constexpr OpcodeTable<OnPairs<int32_t>> integer_pairs{takes_pair<Traits::on_integers>, {
    {Opcode::add,           std::plus<uint32_t>()},
    {Opcode::subtract,      std::minus<uint32_t>()},
    {Opcode::multiply,      std::multiplies<uint32_t>()},
    {Opcode::quotient,      [](int64_t a, int64_t b) { return b == 0 ? 0 : a / b; }},
    {Opcode::remainder,     [](int64_t a, int64_t b) { return b == 0 ? 0 : a % b; }},
    {Opcode::minimum,       [](int32_t a, int32_t b) { return std::min(a, b); }},
    {Opcode::maximum,       [](int32_t a, int32_t b) { return std::max(a, b); }},
    {Opcode::bit_and,       std::bit_and<>()},
    {Opcode::bit_or,        std::bit_or<>()},
    {Opcode::bit_xor,       std::bit_xor<>()},
    {Opcode::shift_left,    [](uint32_t a, int32_t b) { return a << (b & 31); }},
    {Opcode::shift_right,   [](int32_t a, int32_t b) { return a >> (b & 31); }},
    {Opcode::shift_logical, [](uint32_t a, int32_t b, int bits) { return (a & low_bits(bits)) >> (b & 31); }},
    {Opcode::equal,         std::equal_to<>()},
    {Opcode::not_equal,     std::not_equal_to<>()},
    {Opcode::less,          std::less<>()},
    {Opcode::less_equal,    std::less_equal<>()},
}};
// clang-format on

}  // namespace

void binary(Opcode opcode, const Tile& a, const Tile& b, Tile& result) {
  (is_float(a.type().dtype) ? float_pairs[opcode].apply : integer_pairs[opcode].apply)(a, b, result);
  if (!is_comparison(opcode)) round_to_type(result);
}

void select(const Tile& mask, const Tile& chosen, const Tile& otherwise, Tile& result) {
  map<int32_t>([](int32_t set, int32_t a, int32_t b) { return set != 0 ? a : b; }, result, mask, chosen, otherwise);
}

}  // namespace tpusim
