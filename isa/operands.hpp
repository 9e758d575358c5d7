// Walks the registers that an instruction reads.
#pragma once

#include <variant>

#include "isa/program.hpp"

namespace tpusim {

// Calls `visit` with each ScalarRegister and TileRegister that is read: operands, the indices of views, and the guard.
template <typename MaybeConstInstruction, typename Visitor>
void for_each_read(MaybeConstInstruction& instruction, const Visitor& visit) {
  if (instruction.guard) visit(*instruction.guard);
  for (size_t i = has_result(instruction.opcode) ? 1 : 0; i < instruction.operands.size(); ++i) {
    auto& operand = instruction.operands[i];
    if (auto* scalar = std::get_if<ScalarRegister>(&operand)) visit(*scalar);
    if (auto* tile = std::get_if<TileRegister>(&operand)) visit(*tile);
    if (auto* view = std::get_if<View>(&operand)) {
      for (auto& range : view->ranges) {
        if (range.base) visit(*range.base);
        if (range.count) visit(*range.count);
      }
    }
  }
}

// The same for the register that is written, if there is one.
template <typename MaybeConstInstruction, typename Visitor>
void for_result(MaybeConstInstruction& instruction, const Visitor& visit) {
  if (!has_result(instruction.opcode)) return;
  if (auto* scalar = std::get_if<ScalarRegister>(&instruction.operands.front())) visit(*scalar);
  if (auto* tile = std::get_if<TileRegister>(&instruction.operands.front())) visit(*tile);
}

// Builds one visitor from a lambda for each type.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace tpusim
