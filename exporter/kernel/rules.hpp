// How JAX spells each instruction. The spellings are those that lower to Mosaic on every supported release, and where
// there is a choice, those that Pallas's interpreter runs too.
#pragma once

#include <optional>
#include <string>

#include "exporter/kernel/writer.hpp"

namespace tpusim::exporter {

// Appends the instruction's statements. Returns the new value of its first operand, if that changes.
std::optional<Value> translate(Writer& writer, const Instruction& instruction);

// values.cpp. Each returns its argument if that is as wanted already.
// An array of JAX's, not a Python number.
Value typed(Writer& writer, const Value& value);
Value cast(Writer& writer, const Value& value, DType dtype);
Value broadcast_to(Writer& writer, const Value& value, const Shape& shape);
Value reshaped(Writer& writer, const Value& value, const Shape& shape);
Value bitcast_to(Writer& writer, const Value& value, const Type& type);

// arithmetic.cpp: the instructions that work on scalars, or element by element.
Value translate_arithmetic(Writer& writer, const Instruction& instruction);
// The operands have one element type.
Value arithmetic(Writer& writer, Opcode opcode, Value left, Value right);
Value inverted(Writer& writer, const Value& value);

// tiles.cpp: the other instructions that make a tile from tiles.
Value translate_tiles(Writer& writer, const Instruction& instruction);

// memory.cpp
Value translate_load(Writer& writer, const Instruction& instruction);
void translate_store(Writer& writer, const Instruction& instruction);
// As `+=` or its kin. Returns false if the view needs more than an index.
bool translate_update(Writer& writer, const Instruction& operation, const View& view);
std::optional<Value> translate_transfer(Writer& writer, const Instruction& instruction);

}  // namespace tpusim::exporter
