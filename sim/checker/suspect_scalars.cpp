#include "sim/checker/suspect_scalars.hpp"

#include "isa/operands.hpp"

namespace tpusim::sim {
namespace {

// Kernels switch a DMA off by giving it a size of 0. Its addresses then do not matter.
bool moves_nothing(const Instruction& instruction, std::span<const int32_t> scalars) {
  if (info(instruction.opcode).unit != Unit::dma) return false;
  const auto* moved = std::get_if<View>(&instruction.operands.front());
  return moved != nullptr && locate(*moved, scalars).elements() == 0;
}

}  // namespace

std::optional<SuspectScalars::Origin> SuspectScalars::origin_of(const Operand& operand) const {
  const auto* scalar = std::get_if<ScalarRegister>(&operand);
  const auto found = scalar != nullptr ? origins_.find(scalar->id) : origins_.end();
  return found == origins_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<SuspectScalars::Origin> SuspectScalars::origin_of_result(const Instruction& instruction,
                                                                       std::span<const int32_t> scalars) const {
  const std::vector<Operand>& operands = instruction.operands;
  const auto is_known_zero = [&](const Operand& operand) {
    const auto* scalar = std::get_if<ScalarRegister>(&operand);
    return !origin_of(operand) && (scalar != nullptr ? scalars[scalar->id] : std::get<int64_t>(operand)) == 0;
  };
  const Opcode opcode = instruction.opcode;
  if (opcode == Opcode::s_select && !origin_of(operands[1]))
    return origin_of(operands[is_known_zero(operands[1]) ? 3 : 2]);
  const bool zero_decides = opcode == Opcode::s_and || opcode == Opcode::s_multiply;
  if (zero_decides && (is_known_zero(operands[1]) || is_known_zero(operands[2]))) return std::nullopt;
  for (const Operand& operand : std::span(operands).subspan(1)) {
    if (const std::optional<Origin> origin = origin_of(operand)) return origin;
  }
  return std::nullopt;
}

std::optional<SuspectScalars::Origin> SuspectScalars::follow(const Instruction& instruction,
                                                             std::span<const int32_t> scalars) {
  if (instruction.guard) {
    if (const std::optional<Origin> origin = origin_of(*instruction.guard)) return origin;
    if (scalars[instruction.guard->id] == 0) return std::nullopt;
  }
  if (instruction.opcode == Opcode::assert_multiple || moves_nothing(instruction, scalars)) return std::nullopt;
  std::optional<Origin> used;
  std::optional<Origin> passed_on;
  if (has_result(instruction.opcode) && info(instruction.opcode).cost == Cost::scalar) {
    passed_on = origin_of_result(instruction, scalars);
  } else {
    for_each_read(instruction, Overloaded{[&](ScalarRegister scalar) { used = used ? used : origin_of(scalar); },
                                          [](TileRegister) {}});
  }
  for_result(instruction, Overloaded{[&](ScalarRegister result) {
                                       origins_.erase(result.id);
                                       if (passed_on) origins_[result.id] = *passed_on;
                                     },
                                     [](TileRegister) {}});
  return used;
}

}  // namespace tpusim::sim
