#include "sim/model/compute_unit.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "isa/error.hpp"
#include "isa/listing.hpp"
#include "isa/number_format.hpp"

namespace tpusim::sim {
namespace {

// The type that the instruction's scalars and literals take.
DType literal_type(const Stage& stage, const Instruction& instruction) {
  if (!is_comparison(instruction.opcode)) return stage.type_of(instruction.operands.front()).dtype;
  DType dtype = DType::i32;
  for (const Operand& operand : std::span(instruction.operands).subspan(1)) {
    if (std::holds_alternative<TileRegister>(operand)) return stage.type_of(operand).dtype;
    if (std::holds_alternative<double>(operand)) dtype = DType::f32;
  }
  return dtype;
}

// Uninitialised padding does not count: the checker follows that to the outputs.
bool has_nan(const Tile* tile) {
  return is_float(tile->type().dtype) && std::any_of(tile->floats(), tile->floats() + tile->size(), [](float value) {
           return std::isnan(value) && !is_poison(std::bit_cast<uint32_t>(value));
         });
}

}  // namespace

void ComputeUnit::execute(const Launch& launch, const Instruction& instruction, Registers& registers) {
  const DType dtype = literal_type(launch.stage, instruction);
  values_.clear();
  integers_.clear();
  for (size_t i = 1; i < instruction.operands.size(); ++i) {
    const char letter = operand_letter(instruction.opcode, i);
    if (letter == 'i' || letter == 's') {
      integers_.push_back(registers.scalar(instruction.operands[i]));
    } else {
      const bool is_mask = instruction.opcode == Opcode::select && i == 1;
      values_.push_back(&registers.value(instruction.operands[i], is_mask ? DType::boolean : dtype));
    }
  }
  Tile result = registers.allocate(launch.stage.type_of(instruction.operands.front()));
  evaluate(instruction.opcode, values_, integers_, result);
  if (launch.run.options.trap_nan && has_nan(&result) && std::ranges::none_of(values_, has_nan)) {
    fault("the first NaN is made by `{}`", to_text(launch.run.program, launch.stage, instruction));
  }
  registers.write(instruction.operands.front(), std::move(result));
}

}  // namespace tpusim::sim
