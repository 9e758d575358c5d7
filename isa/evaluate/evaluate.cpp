// Which function computes each tile instruction. Elementwise ones have their tables in unary.cpp and elementwise.cpp.
#include "isa/evaluate/operations.hpp"
#include "isa/opcode_table.hpp"
#include "isa/values/number_format.hpp"

namespace tpusim {
namespace {

struct Inputs {
  std::span<const Tile* const> values;
  std::span<const int64_t> integers;

  const Tile& operator[](size_t position) const { return *values[position]; }
};

constexpr bool has_own_function(Opcode opcode) {
  return is_tile_instruction(opcode) && info(opcode).unit != Unit::vmem && !is_elementwise(opcode);
}

// clang-format off
constexpr OpcodeTable<void (*)(Inputs, Tile&)> tile_functions{has_own_function, {
    {Opcode::broadcast,      [](Inputs in, Tile& out) { broadcast(in[0], out); }},
    {Opcode::reshape,        [](Inputs in, Tile& out) { reshape(in[0], out); }},
    {Opcode::slice,          [](Inputs in, Tile& out) { slice(in[0], in.integers, out); }},
    {Opcode::concatenate,    [](Inputs in, Tile& out) { concatenate(in.values, in.integers[0], out); }},
    {Opcode::bitcast,        [](Inputs in, Tile& out) { bitcast(in[0], out); }},
    {Opcode::iota,           [](Inputs in, Tile& out) { iota(in.integers[0], out); }},
    {Opcode::convert,        [](Inputs in, Tile& out) { convert(in[0], out); }},
    {Opcode::convert_random, [](Inputs in, Tile& out) { convert_stochastic(in[0], in[1], out); }},
    {Opcode::select,         [](Inputs in, Tile& out) { select(in[0], in[1], in[2], out); }},
    {Opcode::pack,           [](Inputs in, Tile& out) { pack(in.values, out); }},
    {Opcode::unpack,         [](Inputs in, Tile& out) { unpack(in[0], in.integers[0], in.integers[1], out); }},
    {Opcode::random,         [](Inputs in, Tile& out) { random_bits(in.integers, out); }},
    {Opcode::reduce_sum,     [](Inputs in, Tile& out) { reduce_sum(in[0], in.integers[0], out); }},
    {Opcode::reduce_max,     [](Inputs in, Tile& out) { reduce_max(in[0], in.integers[0], out); }},
    {Opcode::reduce_min,     [](Inputs in, Tile& out) { reduce_min(in[0], in.integers[0], out); }},
    {Opcode::argmax,         [](Inputs in, Tile& out) { argmax(in[0], in.integers[0], out); }},
    {Opcode::argmin,         [](Inputs in, Tile& out) { argmin(in[0], in.integers[0], out); }},
    {Opcode::transpose,      [](Inputs in, Tile& out) { transpose(in[0], in.integers, out); }},
    {Opcode::roll,           [](Inputs in, Tile& out) { roll(in[0], in.integers[0], in.integers[1], out); }},
    {Opcode::roll_strided,   [](Inputs in, Tile& out) { roll_strided(in[0], in.integers, out); }},
    {Opcode::gather,         [](Inputs in, Tile& out) { gather(in[0], in.integers[0], in[1], out); }},
    {Opcode::matmul,         [](Inputs in, Tile& out) { product(in[0], in[1], false, in.integers[0], out); }},
    {Opcode::matmul_nt,      [](Inputs in, Tile& out) { product(in[0], in[1], true, in.integers[0], out); }},
}};
// clang-format on

}  // namespace

void round_to_type(Tile& tile) {
  round_to(tile.type().dtype, tile.floats(), tile.size());
  wrap_to(tile.type().dtype, tile.integers(), tile.size());
}

void evaluate(Opcode opcode, std::span<const Tile* const> values, std::span<const int64_t> integers, Tile& result) {
  const Inputs in{values, integers};
  if (!is_elementwise(opcode)) return tile_functions[opcode](in, result);
  return values.size() == 1 ? unary(opcode, in[0], result) : binary(opcode, in[0], in[1], result);
}

}  // namespace tpusim
