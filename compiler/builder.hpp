// Appends instructions to a block of the intermediate form, folding what is constant.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/ir.hpp"

namespace tpusim::compiler {

// A plain 0 or 1 does not convert to an Operand.
constexpr int64_t zero = 0;
constexpr int64_t one = 1;

class Builder {
 public:
  // Its arguments must outlive it. Only `own_type` needs the program.
  Builder(Stage& stage, ir::Block& block, const Program* program = nullptr)
      : stage_(&stage), block_(&block), program_(program) {}

  [[nodiscard]] Stage& stage() const { return *stage_; }
  [[nodiscard]] ir::Block& block() const { return *block_; }
  // The declared type of the tensor or buffer behind a view.
  [[nodiscard]] Type own_type(const View& view) const {
    return view.space == Space::hbm ? program_->tensors[view.index].shard() : stage_->buffers[view.index].type;
  }
  [[nodiscard]] SourceLine source() const { return source_; }
  void set_source(SourceLine source) { source_ = source; }

  ScalarRegister new_scalar() { return {stage_->scalar_registers++}; }
  TileRegister new_tile(const Type& type);
  // Returns its index. The name gets a number if it is taken.
  int add_buffer(Buffer buffer);

  void emit(Opcode opcode, std::vector<Operand> operands);
  // `when` is a register or a constant.
  void emit_if(const Operand& when, Opcode opcode, std::vector<Operand> operands);
  TileRegister tile(Opcode opcode, const Type& type, std::vector<Operand> operands);

  // Scalar operands and results are registers or integers.
  Operand scalar(Opcode opcode, const Operand& left, const Operand& right);
  Operand select(const Operand& condition, const Operand& if_set, const Operand& if_zero);
  ScalarRegister in_register(const Operand& value);
  ScalarRegister new_variable(const Operand& initial);

  // Runs `write`, with what it emits going to the end of `block`.
  template <typename Write>
  void inside(ir::Block& block, const Write& write) {
    ir::Block* const outer = std::exchange(block_, &block);
    write();
    block_ = outer;
  }
  void append(ir::Block nodes);
  void branch(const Operand& condition, ir::Block if_set, ir::Block if_zero = {});
  void loop(ir::Block first, const Operand& condition, ir::Block second = {});

 private:
  Stage* stage_;
  ir::Block* block_;
  const Program* program_;
  SourceLine source_;
  int emitted_ = 0;
};

inline std::optional<int64_t> constant_of(const Operand& operand) {
  const auto* constant = std::get_if<int64_t>(&operand);
  return constant != nullptr ? std::optional(*constant) : std::nullopt;
}

// `wanted`, or if one of the items has that name, `wanted_2` and so on.
template <typename Items>
std::string unused_name(const std::string& wanted, const Items& items) {
  std::set<std::string_view> taken;
  for (const auto& item : items) taken.insert(item.name);
  std::string name = wanted;
  for (int number = 2; taken.contains(name); ++number) name = wanted + "_" + std::to_string(number);
  return name;
}

}  // namespace tpusim::compiler
