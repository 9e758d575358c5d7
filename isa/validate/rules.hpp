// The stages of checking one instruction. Each trusts those before it.
#pragma once

#include "isa/program.hpp"

namespace tpusim {

// That an operand is of the right kind, and that each register, label and buffer in it exists.
void check_operand(const Program& program, const Stage& stage, const Instruction& instruction, size_t position);
// The number of operands, each of them but the result, and the guard.
void check_sources(const Program& program, const Stage& stage, const Instruction& instruction);

// The spaces, bounds and types of its views.
void check_views(const Program& program, const Stage& stage, const Instruction& instruction);

// Checks the operands of an instruction that makes a tile, and returns the type that they give it.
// `stated`, which may be null, settles whatever they leave open.
Type result_type(const Stage& stage, const Instruction& instruction, const Type* stated);

// Refuses a tile, scalar register or literal that cannot stand for a tile of this type.
void check_broadcasts_to(const Stage& stage, const Operand& value, const Type& type);
// Refuses an integer that is neither an int32 nor a uint32.
void check_fits_a_word(const Operand& operand);

}  // namespace tpusim
