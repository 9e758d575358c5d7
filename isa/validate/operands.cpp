#include <string_view>

#include "isa/validate/rules.hpp"
#include "support/error.hpp"
#include "support/lookup.hpp"

namespace tpusim {
namespace {

template <typename... Kinds>
bool is_any_of(const Operand& operand) {
  return (std::holds_alternative<Kinds>(operand) || ...);
}

struct Expected {
  bool is_met;
  std::string_view description;
};

Expected expected(char letter, const Operand& operand) {
  switch (letter) {
    case 'S': return {is_any_of<ScalarRegister>(operand), "a scalar register"};
    case 's': return {is_any_of<ScalarRegister, int64_t>(operand), "a scalar register or an integer"};
    case 'i': return {is_any_of<int64_t>(operand), "an integer"};
    case 'l': return {is_any_of<Label>(operand), "a label"};
    case 'm': return {is_any_of<View>(operand), "a view of memory"};
    case 'x': return {is_any_of<std::string>(operand), "text in double quotes"};
    case 'v': return {is_any_of<TileRegister, ScalarRegister, int64_t, double>(operand), "a register or a number"};
    default: return {is_any_of<TileRegister>(operand), "a tile register"};
  }
}

void check_count(const Stage& stage, const Instruction& instruction) {
  const OpcodeInfo& row = info(instruction.opcode);
  const bool repeats = row.operands.ends_with('*');
  const int64_t results = has_result(instruction.opcode) ? 1 : 0;
  const int64_t needed = std::ssize(row.operands) - (repeats ? 2 : 0) - results;
  const int64_t given = std::ssize(instruction.operands) - results;
  if (given < 0) refuse("{} needs a register for its result", row.mnemonic);
  if (repeats ? given < needed : given != needed) {
    refuse("{} takes {}{} operand{}, not {}", row.mnemonic, repeats ? "at least " : "", needed, needed == 1 ? "" : "s",
           given);
  }
  if (instruction.opcode == Opcode::step && given != std::ssize(stage.grid)) {
    refuse("step takes an index for each of the grid's {} axes, not {}", stage.grid.size(), given);
  }
}

struct ExistenceCheck {
  const Program& program;
  const Stage& stage;

  void operator()(ScalarRegister scalar) const {
    if (scalar.id < 0 || scalar.id >= stage.scalar_registers) refuse("there is no register s{}", scalar.id);
  }
  void operator()(TileRegister tile) const {
    if (!has_index(stage.tile_types, tile.id)) refuse("there is no register t{}", tile.id);
  }
  void operator()(Label label) const {
    if (!has_index(stage.labels, label.id)) refuse("there is no label {}", label.id);
  }
  void operator()(const View& view) const {
    const bool exists = view.space == Space::hbm
                            ? has_index(program.tensors, view.index)
                            : has_index(stage.buffers, view.index) && stage.buffers[view.index].space == view.space;
    if (!exists) refuse("a view names buffer {}, which is not in its memory", view.index);
    for (const Range& range : view.ranges) {
      if (range.base) (*this)(*range.base);
      if (range.count) (*this)(*range.count);
    }
  }
  void operator()(const auto& /*literal*/) const {}
};

}  // namespace

void check_operand(const Program& program, const Stage& stage, const Instruction& instruction, size_t position) {
  const Operand& operand = instruction.operands[position];
  const char letter = operand_letter(instruction.opcode, position);
  if (const auto [is_met, description] = expected(letter, operand); !is_met) {
    const size_t number = has_result(instruction.opcode) ? position : position + 1;
    refuse("{} of {} must be {}", number == 0 ? "the result" : fmt::format("operand {}", number),
           info(instruction.opcode).mnemonic, description);
  }
  if (letter != 'v') check_fits_a_word(operand);
  std::visit(ExistenceCheck{program, stage}, operand);
}

void check_sources(const Program& program, const Stage& stage, const Instruction& instruction) {
  const OpcodeInfo& row = info(instruction.opcode);
  check_count(stage, instruction);
  for (size_t position = has_result(row.opcode) ? 1 : 0; position < instruction.operands.size(); ++position) {
    check_operand(program, stage, instruction, position);
  }
  if (!instruction.guard) return;
  if (is_tile_instruction(row.opcode) || row.cost == Cost::branch) {
    refuse("{} cannot have a guard; branch around it with bz", row.mnemonic);
  }
  ExistenceCheck{program, stage}(*instruction.guard);
}

void check_fits_a_word(const Operand& operand) {
  const auto* integer = std::get_if<int64_t>(&operand);
  if (integer != nullptr && (*integer < INT32_MIN || *integer > UINT32_MAX))
    refuse("{} does not fit in 32 bits", *integer);
}

}  // namespace tpusim
