#include "compiler/lowering/bits.hpp"

#include "compiler/lowering/layout.hpp"
#include "support/error.hpp"

namespace tpusim::compiler {
namespace {

int64_t parts_in(DType wide, DType narrow) {
  const bool are_floats = wide == DType::f32 && narrow == DType::bf16;
  if (!are_floats && !(is_integer(wide) && is_integer(narrow) && bit_size(narrow) < bit_size(wide))) {
    refuse("{} cannot be packed as {}; f32 packs as bf16, and integers as narrower ones", name(wide), name(narrow));
  }
  return bit_size(wide) / bit_size(narrow);
}

}  // namespace

TileValue pack(Builder& builder, const Values& tiles, DType narrow) {
  if (tiles.empty()) refuse("pack needs a list of tiles");
  const Type& type = tiles.front().tile("each part").type;
  if (const int64_t parts = parts_in(type.dtype, narrow); parts != std::ssize(tiles)) {
    refuse("{} holds {} of {}, but this packs {} tiles", name(type.dtype), parts, name(narrow), tiles.size());
  }
  std::vector<Operand> operands;
  for (const Value& value : tiles) {
    const TileValue& tile = value.tile("each part");
    if (tile.type != type)
      refuse("{} and {} cannot share words; they need one type", to_string(type), to_string(tile.type));
    operands.emplace_back(materialize(builder, tile));
  }
  const Type packed{integer_type(bit_size(type.dtype)), type.shape};
  return {builder.tile(Opcode::pack, packed, operands), packed};
}

TileValue unpack(Builder& builder, const TileValue& words, int64_t position, DType narrow) {
  const DType held = words.type.dtype;
  if (!is_integer(held)) refuse("only integers can be unpacked, not {}; bitcast it first", to_string(words.type));
  const bool as_floats = is_float(narrow) && bit_size(held) == word_bits;
  const DType wide = as_floats ? DType::f32 : integer_type(bit_size(held), is_unsigned(narrow));
  if (const int64_t parts = parts_in(wide, narrow); position < 0 || position >= parts) {
    refuse("the index is {}, but {} holds {} of {}", position, name(held), parts, name(narrow));
  }
  const Type stored{wide, builder.stage().type_of(words.id).shape};
  return {builder.tile(Opcode::unpack, stored, {words.id, int64_t{bit_size(narrow)}, position}),
          {wide, words.type.shape}};
}

TileValue random_bits(Builder& builder, const Shape& shape, const Values& seeds) {
  if (seeds.empty()) refuse("random_bits needs a seed after the shape");
  std::vector<Operand> operands;
  for (const Value& seed : seeds) operands.push_back(seed.scalar("each seed"));
  const Type type{DType::i32, shape};
  return {builder.tile(Opcode::random, type, operands), type};
}

TileValue stochastic_round(Builder& builder, const TileValue& tile, const TileValue& bits, DType dtype) {
  if (tile.type.dtype != DType::f32 || bit_size(dtype) == word_bits) {
    refuse("stochastic rounding takes f32 to a narrower type, not {} to {}", name(tile.type.dtype), name(dtype));
  }
  if (!is_integer(bits.type.dtype) || bit_size(bits.type.dtype) != word_bits) {
    refuse("the random bits are {}; give i32 or u32, as from random_bits", to_string(bits.type));
  }
  const TileRegister random = materialize(builder, broadcast(bits, tile.type.shape));
  const Type type{dtype, tile.type.shape};
  return {builder.tile(Opcode::convert_random, type, {materialize(builder, tile), random}), type};
}

}  // namespace tpusim::compiler
