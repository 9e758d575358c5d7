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
// A function of two operands that the scalar core lacks, such as atan2. The result is always a tile.
Value mathematical(Builder& builder, Opcode opcode, const Value& left, const Value& right);
Value where(Builder& builder, const Value& mask, const Value& if_set, const Value& otherwise);
Value convert(Builder& builder, const Value& value, DType dtype);

}  // namespace tpusim::compiler
