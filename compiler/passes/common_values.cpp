#include <bit>
#include <map>

#include "compiler/passes/passes.hpp"
#include "isa/operands.hpp"

namespace tpusim::compiler {
namespace {

// Value numbering. A variable, and SMEM as a whole, get a new version whenever they may have changed.
class Sharer {
 public:
  explicit Sharer(ir::StageCode& code)
      : stage_(code.stage),
        writes_(ir::count_writes(code.stage, code.code)),
        versions_(writes_.size()),
        replacements_(writes_.size(), -1) {}

  void run(ir::Block& block) {
    // Tiles are shared within a block only: keeping one alive across a branch or loop would cost VMEM.
    Known tiles;
    std::vector<Known::iterator> scalars;
    ir::Block kept;
    for (ir::Node& node : block) {
      if (!node.is_instruction()) {
        run_nested(node);
        tiles.clear();
      } else if (is_redundant(node.instruction, tiles, scalars)) {
        continue;
      }
      kept.push_back(std::move(node));
    }
    block = std::move(kept);
    for (const Known::iterator& entry : scalars) scalars_.erase(entry);
  }

 private:
  using Key = std::vector<int64_t>;
  using Known = std::map<Key, int>;

  template <typename Register>
  void replace(Register& value) const {
    if (const int id = replacements_[ir::key_of(value)]; id >= 0) value.id = id;
  }

  void run_nested(ir::Node& node) {
    if (node.kind == ir::Node::Kind::loop) {
      for (const ir::Block* part : {&node.first, &node.second}) {
        ir::for_each_instruction(*part, [&](const Instruction& instruction) { note_changes(instruction); });
      }
    }
    run(node.first);
    replace(node.condition);
    run(node.second);
  }

  void note_changes(const Instruction& instruction) {
    for_result(instruction, [&](auto result) { ++versions_[ir::key_of(result)]; });
    if (has_result(instruction.opcode)) return;
    for (const Operand& operand : instruction.operands) {
      const auto* view = std::get_if<View>(&operand);
      if (view != nullptr && view->space == Space::smem) ++smem_version_;
    }
  }

  bool is_redundant(Instruction& instruction, Known& tiles, std::vector<Known::iterator>& scalars) {
    for_each_read(instruction, [&](auto& value) { replace(value); });
    note_changes(instruction);
    // Loading again is cheaper than keeping a tile, and a semaphore changes by itself.
    if (instruction.guard || instruction.opcode == Opcode::load || instruction.opcode == Opcode::s_semaphore)
      return false;
    bool redundant = false;
    for_result(instruction, [&](auto result) {
      if (writes_[ir::key_of(result)] > 1) return;
      const bool is_tile = is_tile_instruction(instruction.opcode);
      const auto [entry, is_new] = (is_tile ? tiles : scalars_).try_emplace(key_of(instruction), result.id);
      if (is_new && !is_tile) scalars.push_back(entry);
      if (!is_new) replacements_[ir::key_of(result)] = entry->second;
      redundant = !is_new;
    });
    return redundant;
  }

  [[nodiscard]] Key key_of(const Instruction& instruction) const {
    Key key{static_cast<int64_t>(instruction.opcode)};
    const auto add_type = [&](const Type& type) {
      key.insert(key.end(), {static_cast<int64_t>(type.dtype), type.rank()});
      key.insert(key.end(), type.shape.begin(), type.shape.end());
    };
    if (is_tile_instruction(instruction.opcode)) add_type(stage_.type_of(instruction.operands.front()));
    for (size_t i = 1; i < instruction.operands.size(); ++i) {
      const Operand& operand = instruction.operands[i];
      key.push_back(static_cast<int64_t>(operand.index()));
      if (const auto* integer = std::get_if<int64_t>(&operand)) key.push_back(*integer);
      if (const auto* number = std::get_if<double>(&operand)) key.push_back(std::bit_cast<int64_t>(*number));
      if (const auto* view = std::get_if<View>(&operand)) {
        key.insert(key.end(), {view->index, smem_version_});
        add_type(view->whole);
        for (const Range& range : view->ranges) key.insert(key.end(), {range.base ? 1 : 0, range.offset});
      }
    }
    for_each_read(instruction, [&](auto value) { key.insert(key.end(), {value.id, versions_[ir::key_of(value)]}); });
    return key;
  }

  const Stage& stage_;
  std::vector<int> writes_;
  std::vector<int> versions_;
  std::vector<int> replacements_;
  int smem_version_ = 0;
  Known scalars_;
};

}  // namespace

void share_common_values(ir::StageCode& code, const PassContext& /*context*/) { Sharer(code).run(code.code); }

}  // namespace tpusim::compiler
