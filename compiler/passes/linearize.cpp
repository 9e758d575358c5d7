#include <fmt/core.h>

#include <utility>

#include "compiler/passes/passes.hpp"
#include "isa/operands.hpp"

namespace tpusim::compiler {
namespace {

class Linearizer {
 public:
  explicit Linearizer(Stage& stage) : stage_(stage) {}

  void run(ir::Block& block) {
    for (ir::Node& node : block) {
      if (node.is_instruction()) {
        stage_.code.push_back(std::move(node.instruction));
      } else if (node.kind == ir::Node::Kind::branch) {
        branch(node);
      } else {
        loop(node);
      }
    }
  }

 private:
  void branch(ir::Node& node) {
    const int number = ++constructs_;
    const bool is_inverted = node.first.empty();
    if (is_inverted) std::swap(node.first, node.second);
    size_t skip = jump(node, is_inverted ? Opcode::branch_if_set : Opcode::branch_if_zero);
    run(node.first);
    if (!node.second.empty()) {
      const size_t to_else = std::exchange(skip, jump(node, Opcode::jump));
      aim(to_else, label("else", number));
      run(node.second);
    }
    aim(skip, label("end_if", number));
  }

  void loop(ir::Node& node) {
    const int number = ++constructs_;
    const Label top = label("loop", number);
    run(node.first);
    if (node.second.empty()) {
      aim(jump(node, Opcode::branch_if_set), top);
      return;
    }
    const size_t leave = jump(node, Opcode::branch_if_zero);
    run(node.second);
    aim(jump(node, Opcode::jump), top);
    aim(leave, label("end_loop", number));
  }

  size_t jump(const ir::Node& node, Opcode opcode) {
    Instruction instruction{.opcode = opcode, .source = node.instruction.source};
    if (opcode != Opcode::jump) instruction.operands.emplace_back(node.condition);
    stage_.code.push_back(std::move(instruction));
    return stage_.code.size() - 1;
  }

  void aim(size_t jump, Label target) { stage_.code[jump].operands.emplace_back(target); }

  Label label(std::string_view kind, int number) {
    stage_.labels.push_back({fmt::format("{}_{}", kind, number), static_cast<int>(stage_.code.size())});
    return {static_cast<int>(stage_.labels.size()) - 1};
  }

  Stage& stage_;
  int constructs_ = 0;
};

void renumber_registers(Stage& stage) {
  std::vector<int> numbers(ir::key_count(stage), -1);
  const std::vector<Type> types = std::exchange(stage.tile_types, {});
  stage.scalar_registers = 0;
  const Overloaded renumber{
      [&](ScalarRegister& scalar) {
        int& number = numbers[ir::key_of(scalar)];
        if (number < 0) number = stage.scalar_registers++;
        scalar.id = number;
      },
      [&](TileRegister& tile) {
        int& number = numbers[ir::key_of(tile)];
        if (number < 0) {
          number = static_cast<int>(stage.tile_types.size());
          stage.tile_types.push_back(types[tile.id]);
        }
        tile.id = number;
      },
  };
  for (Instruction& instruction : stage.code) {
    for_result(instruction, renumber);
    for_each_read(instruction, renumber);
  }
}

}  // namespace

void linearize(ir::StageCode& code, const PassContext& /*context*/) {
  Linearizer(code.stage).run(code.code);
  code.code.clear();
  renumber_registers(code.stage);
}

}  // namespace tpusim::compiler
