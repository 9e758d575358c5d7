// Operators and mathematics on any mix of constants, scalars and tiles.
#pragma once

#include <string_view>

#include "compiler/builder.hpp"
#include "compiler/lowering/value.hpp"

namespace tpusim::compiler {

// Also takes "min", "max", "quot", "rem" and "shift_logical".
Value binary(Builder& builder, std::string_view symbol, const Value& left, const Value& right);
Value unary(Builder& builder, std::string_view symbol, const Value& value);
// A tile instruction with one operand, such as exp.
Value mathematical(Builder& builder, Opcode opcode, const Value& value);
Value where(Builder& builder, const Value& mask, const Value& if_set, const Value& otherwise);
Value convert(Builder& builder, const Value& value, DType dtype);
Value reduce(Builder& builder, Opcode opcode, const TileValue& tile, int64_t axis);
Value product(Builder& builder, const TileValue& left, const TileValue& right, std::string_view precision);

}  // namespace tpusim::compiler
