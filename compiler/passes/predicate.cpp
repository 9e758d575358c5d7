#include <algorithm>
#include <utility>

#include "compiler/builder.hpp"
#include "compiler/passes/passes.hpp"

namespace tpusim::compiler {
namespace {

// Guarded instructions take their slots even when skipped. Beyond this many, a branch is cheaper.
constexpr int64_t longest_guarded = 24;

bool can_be_guarded(const ir::Node& node) {
  const Opcode opcode = node.instruction.opcode;
  return node.is_instruction() && !is_tile_instruction(opcode) && opcode != Opcode::step && opcode != Opcode::print;
}

int64_t slots_of(const ir::Block& arm) {
  return std::ranges::count_if(arm,
                               [](const ir::Node& node) { return info(node.instruction.opcode).cost != Cost::free; });
}

class Predicator {
 public:
  explicit Predicator(ir::StageCode& code) : stage_(code.stage), writes_(ir::count_writes(code.stage, code.code)) {}

  void run(ir::Block& block) {
    ir::Block nodes = std::exchange(block, {});
    Builder builder(stage_, block);
    for (ir::Node& node : nodes) {
      run(node.first);
      run(node.second);
      if (node.kind != ir::Node::Kind::branch || slots_of(node.first) + slots_of(node.second) > longest_guarded ||
          !std::ranges::all_of(node.first, can_be_guarded) || !std::ranges::all_of(node.second, can_be_guarded)) {
        block.push_back(std::move(node));
        continue;
      }
      builder.set_source(node.instruction.source);
      append_guarded(builder, node.condition, node.first);
      if (node.second.empty()) continue;
      append_guarded(builder, builder.scalar(Opcode::s_equal, node.condition, int64_t{0}), node.second);
    }
  }

 private:
  void append_guarded(Builder& builder, const Operand& condition, ir::Block& arm) const {
    for (ir::Node& node : arm) {
      Instruction& instruction = node.instruction;
      if (instruction.guard) {
        instruction.guard = builder.in_register(builder.select(condition, *instruction.guard, int64_t{0}));
      } else if (!ir::is_speculable(instruction) || writes_variable(instruction)) {
        instruction.guard = std::get<ScalarRegister>(condition);
      }
      builder.block().push_back(std::move(node));
    }
  }

  [[nodiscard]] bool writes_variable(const Instruction& instruction) const {
    const size_t key = ir::key_of(std::get<ScalarRegister>(instruction.operands.front()));
    return key < writes_.size() && writes_[key] > 1;
  }

  Stage& stage_;
  std::vector<int> writes_;
};

}  // namespace

void predicate_branches(ir::StageCode& code, const PassContext& /*context*/) { Predicator(code).run(code.code); }

}  // namespace tpusim::compiler
