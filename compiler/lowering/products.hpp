// Matrix products: batches of them, and the conversions that a chip's matrix units need first.
#pragma once

#include <string_view>

#include "compiler/builder.hpp"
#include "compiler/lowering/value.hpp"
#include "isa/chip.hpp"

namespace tpusim::compiler {

// Axes before the last two are a batch, and broadcast as in NumPy.
TileValue product(Builder& builder, const Chip& chip, const TileValue& left, const TileValue& right,
                  std::string_view precision);

}  // namespace tpusim::compiler
