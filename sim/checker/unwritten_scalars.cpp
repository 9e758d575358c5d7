#include "sim/checker/unwritten_scalars.hpp"

#include <algorithm>

#include "isa/operands.hpp"

namespace tpusim::sim {

void UnwrittenScalars::reset(const Stage& stage) {
  origins_.clear();
  is_written_.clear();
  for (const Buffer& buffer : stage.buffers) {
    is_written_.emplace_back(buffer.space == Space::smem ? buffer.type.host_bytes() : 0);
  }
}

void UnwrittenScalars::mark(const Place& place, bool is_written) {
  std::vector<uint8_t>& bytes = is_written_[place.view->index];
  for (Runs run(place); !run.done(); run.next()) std::fill_n(bytes.begin() + run.offset(), run.bytes(), is_written);
}

int64_t UnwrittenScalars::first_unwritten(const Place& place) const {
  const std::span<const uint8_t> bytes = is_written_[place.view->index];
  int64_t passed = 0;
  for (Runs run(place); !run.done(); passed += run.bytes(), run.next()) {
    const std::span part = bytes.subspan(run.offset(), run.bytes());
    const auto found = std::ranges::find(part, 0);
    if (found != part.end()) return (passed + (found - part.begin())) * place.elements() / place.host_bytes();
  }
  return -1;
}

void UnwrittenScalars::loaded(ScalarRegister result, const Read& read) {
  if (is_written_[read.place.view->index][read.place.first_element() * read.place.host_bytes()] != 0) return;
  origins_[result.id] = read;
}

std::optional<UnwrittenScalars::Read> UnwrittenScalars::origin_of(const Operand& operand) const {
  const auto* scalar = std::get_if<ScalarRegister>(&operand);
  const auto found = scalar != nullptr ? origins_.find(scalar->id) : origins_.end();
  return found == origins_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<UnwrittenScalars::Read> UnwrittenScalars::origin_of_result(const Instruction& instruction,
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
    if (const std::optional<Read> origin = origin_of(operand)) return origin;
  }
  return std::nullopt;
}

std::optional<UnwrittenScalars::Read> UnwrittenScalars::follow(const Instruction& instruction,
                                                               std::span<const int32_t> scalars) {
  if (instruction.guard) {
    if (const std::optional<Read> origin = origin_of(*instruction.guard)) return origin;
    if (scalars[instruction.guard->id] == 0) return std::nullopt;
  }
  std::optional<Read> used;
  std::optional<Read> passed_on;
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
