// Operations on the bits of words: packing narrow values into them, and random ones.
#pragma once

#include "compiler/builder.hpp"
#include "compiler/lowering/value.hpp"

namespace tpusim::compiler {

// Each element of the result holds one element of each tile as `narrow`, the first in its low bits.
TileValue pack(Builder& builder, const Values& tiles, DType narrow);
// Undoes pack() for one of its tiles. The result is as wide as the words that held it.
TileValue unpack(Builder& builder, const TileValue& words, int64_t position, DType narrow);

TileValue random_bits(Builder& builder, const Shape& shape, const Values& seeds);
TileValue stochastic_round(Builder& builder, const TileValue& tile, const TileValue& bits, DType dtype);

}  // namespace tpusim::compiler
