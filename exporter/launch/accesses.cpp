#include "exporter/launch/accesses.hpp"

#include "isa/operands.hpp"

namespace tpusim::exporter {
namespace {

bool writes_operand(Opcode opcode, size_t position) {
  if (opcode == Opcode::s_store || info(opcode).cost == Cost::store) return position == 0;
  return info(opcode).cost == Cost::dma_start && position == 1;
}

template <typename Predicate>
std::set<int> indices_where(const ir::Block& code, const Predicate& is_wanted) {
  std::set<int> indices;
  for (const Access& access : accesses_of(code)) {
    if (is_wanted(access)) indices.insert(access.view->index);
  }
  return indices;
}

}  // namespace

std::vector<Access> accesses_of(const ir::Block& code) {
  std::vector<Access> accesses;
  ir::for_each_instruction(code, [&](const Instruction& instruction) {
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      if (const auto* view = std::get_if<View>(&instruction.operands[i]))
        accesses.push_back({view, writes_operand(instruction.opcode, i), &instruction});
    }
  });
  return accesses;
}

std::set<int> buffers_used(const ir::Block& code) {
  return indices_where(code, [](const Access& access) { return access.view->space != Space::hbm; });
}

std::set<int> buffers_written(const ir::Block& code) {
  return indices_where(code, [](const Access& access) { return access.writes && access.view->space != Space::hbm; });
}

std::set<int> tensors_written(const ir::Block& code) {
  return indices_where(code, [](const Access& access) { return access.writes && access.view->space == Space::hbm; });
}

Keys keys_read(const ir::Block& code) {
  Keys keys;
  for (const ir::Node& node : code) {
    if (node.is_instruction()) {
      for_each_read(node.instruction, [&](auto value) { keys.insert(ir::key_of(value)); });
      continue;
    }
    keys.insert(ir::key_of(node.condition));
    keys.merge(keys_read(node.first));
    keys.merge(keys_read(node.second));
  }
  return keys;
}

Keys keys_written(const ir::Block& code) {
  Keys keys;
  ir::for_each_instruction(code, [&](const Instruction& instruction) {
    for_result(instruction, [&](auto value) { keys.insert(ir::key_of(value)); });
  });
  return keys;
}

Operand register_of(size_t key) {
  const auto id = static_cast<int>(key / 2);
  return key == ir::key_of(ScalarRegister{id}) ? Operand(ScalarRegister{id}) : Operand(TileRegister{id});
}

}  // namespace tpusim::exporter
