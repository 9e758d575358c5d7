#include "sim/machine/compute_unit.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "isa/listing.hpp"
#include "isa/values/number_format.hpp"
#include "isa/values/position.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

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

// The index of the first NaN, or -1. Uninitialised padding does not count: the checker follows that to the outputs.
int64_t find_nan(const Tile& tile) {
  if (!is_float(tile.type().dtype)) return -1;
  const std::span values(tile.floats(), tile.size());
  const auto found = std::ranges::find_if(
      values, [](float value) { return std::isnan(value) && !is_poison(std::bit_cast<uint32_t>(value)); });
  return found == values.end() ? -1 : found - values.begin();
}

void trap_nan(const Launch& launch, const Instruction& instruction, std::span<const Tile* const> operands,
              const Tile& result) {
  const int64_t element = find_nan(result);
  if (element < 0 || std::ranges::any_of(operands, [](const Tile* tile) { return find_nan(*tile) >= 0; })) return;
  fault("the first NaN is made by `{}`, at element [{}]", to_text(launch.run.program, launch.stage, instruction),
        join(unravel(element, result.type().shape)));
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
  if (launch.run.options.trap_nan) trap_nan(launch, instruction, values_, result);
  registers.write(instruction.operands.front(), std::move(result));
}

}  // namespace tpusim::sim
