// Operations that combine a tile's elements along one axis. The axis may count from the end.
#pragma once

#include "compiler/builder.hpp"
#include "compiler/lowering/value.hpp"

namespace tpusim::compiler {

// The axis stays, with size 1.
TileValue reduce(Builder& builder, Opcode opcode, const TileValue& tile, int64_t axis);
Value cumulative_sum(Builder& builder, const TileValue& tile, int64_t axis);
// A list of two tiles: the largest elements in falling order, and their indices. Of equal ones, the earlier comes
// first.
Value top_k(Builder& builder, const TileValue& tile, int64_t count, int64_t axis);

}  // namespace tpusim::compiler
