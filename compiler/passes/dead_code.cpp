#include <algorithm>

#include "compiler/passes/passes.hpp"
#include "isa/operands.hpp"

namespace tpusim::compiler {
namespace {

class Sweeper {
 public:
  Sweeper(const Stage& stage, bool keeps_effects) : live_(ir::key_count(stage)), keeps_effects_(keeps_effects) {}

  template <typename Register>
  void need(Register value) {
    grew_ = grew_ || !live_[ir::key_of(value)];
    live_[ir::key_of(value)] = true;
  }

  void run(ir::Block& block) {
    // A loop can make an earlier instruction depend on a later one.
    do {
      grew_ = false;
      mark(block);
    } while (grew_);
    sweep(block);
  }

 private:
  [[nodiscard]] bool is_needed(const Instruction& instruction) const {
    // A promise about a value is no reason to compute it.
    const auto* promised = instruction.opcode == Opcode::assert_multiple
                               ? std::get_if<ScalarRegister>(&instruction.operands.front())
                               : nullptr;
    if (promised != nullptr) return keeps_effects_ && live_[ir::key_of(*promised)];
    bool needed = keeps_effects_ && !has_result(instruction.opcode);
    for_result(instruction, [&](auto result) { needed = live_[ir::key_of(result)]; });
    return needed;
  }

  // A loop that never ends is an effect too, and the checker must see it.
  [[nodiscard]] bool stays_when_empty(const ir::Node& node) const {
    return keeps_effects_ && node.kind == ir::Node::Kind::loop;
  }

  bool mark(const ir::Block& block) {
    bool any_needed = false;
    for (size_t i = block.size(); i-- > 0;) any_needed = mark(block[i]) || any_needed;
    return any_needed;
  }

  bool mark(const ir::Node& node) {
    if (node.is_instruction()) {
      if (!is_needed(node.instruction)) return false;
      for_each_read(node.instruction, [&](auto value) { need(value); });
      return true;
    }
    const bool in_second = mark(node.second);
    if (!mark(node.first) && !in_second && !stays_when_empty(node)) return false;
    need(node.condition);
    return true;
  }

  void sweep(ir::Block& block) const {
    for (ir::Node& node : block) {
      sweep(node.first);
      sweep(node.second);
    }
    std::erase_if(block, [&](const ir::Node& node) {
      if (node.is_instruction()) return !is_needed(node.instruction);
      return node.first.empty() && node.second.empty() && !stays_when_empty(node);
    });
  }

  std::vector<bool> live_;
  bool keeps_effects_;
  bool grew_ = false;
};

}  // namespace

void remove_dead_code(ir::StageCode& code, const PassContext& /*context*/) { Sweeper(code.stage, true).run(code.code); }

ir::Block backward_slice(const Stage& stage, ir::Block block, std::span<const Operand> wanted) {
  Sweeper sweeper(stage, false);
  for (const Operand& operand : wanted) {
    if (const auto* scalar = std::get_if<ScalarRegister>(&operand)) sweeper.need(*scalar);
  }
  sweeper.run(block);
  return block;
}

}  // namespace tpusim::compiler
