#include "exporter/launch/carry.hpp"

#include <algorithm>

#include "compiler/builder.hpp"

namespace tpusim::exporter {
namespace {

bool is_cheap(const Stage& stage, const Instruction& instruction, const std::set<int>& steady_tables) {
  const Opcode opcode = instruction.opcode;
  if (opcode == Opcode::s_load || opcode == Opcode::load)
    return steady_tables.contains(std::get<View>(instruction.operands[1]).index);
  if (opcode == Opcode::assert_multiple || opcode == Opcode::broadcast || opcode == Opcode::iota) return true;
  if (!has_result(opcode)) return false;
  return info(opcode).unit == Unit::scalar || (info(opcode).unit == Unit::vpu && opcode != Opcode::random &&
                                               vreg_count(stage.type_of(instruction.operands[0])) == 1);
}

bool has_loop(const ir::Block& block) {
  return std::ranges::any_of(block, [](const ir::Node& node) {
    return node.kind == ir::Node::Kind::loop || has_loop(node.first) || has_loop(node.second);
  });
}

// Stores the register at the end of `earlier`, and loads it at the end of `later`.
void save(ir::StageCode& code, size_t key, ir::Block& earlier, ir::Block& later) {
  const Operand value = register_of(key);
  const bool is_scalar = std::holds_alternative<ScalarRegister>(value);
  const Type type = is_scalar ? Type{DType::i32, {}} : code.stage.type_of(value);
  const Space space = is_scalar || type == Type{DType::f32, {}} ? Space::smem : Space::vmem;
  const std::string& name = code.spelling.names[key].text;

  compiler::Builder builder(code.stage, earlier);
  builder.set_source(code.grid_source);
  const View place = whole_view(space, builder.add_buffer({name.empty() ? "saved" : name, space, type}), type);
  builder.emit(is_scalar ? Opcode::s_store : Opcode::store, {place, value});
  builder.inside(later, [&] { builder.emit(is_scalar ? Opcode::s_load : Opcode::load, {value, place}); });
}

}  // namespace

Repeatable repeatable_part(const Stage& stage, const ir::Block& code, const std::set<int>& steady_tables) {
  Repeatable part;
  Keys lost;
  for (const ir::Node& node : code) {
    const ir::Block alone{node};
    bool repeats =
        !has_loop(alone) && std::ranges::none_of(keys_read(alone), [&](size_t key) { return lost.contains(key); });
    ir::for_each_instruction(alone, [&](const Instruction& instruction) {
      repeats = repeats && is_cheap(stage, instruction, steady_tables);
    });
    (repeats ? part.keys : lost).merge(keys_written(alone));
    if (repeats) part.code.push_back(node);
  }
  for (const size_t key : lost) part.keys.erase(key);
  return part;
}

ir::Block carry_over(ir::StageCode& code, ir::Block& earlier, const Keys& wanted, const std::set<int>& steady_tables) {
  Repeatable repeated = repeatable_part(code.stage, earlier, steady_tables);
  Keys saved;
  for (const size_t key : keys_written(earlier)) {
    if (!wanted.contains(key) || repeated.keys.contains(key)) continue;
    save(code, key, earlier, repeated.code);
    saved.insert(key);
  }
  // A saved value is still the multiple that it was promised to be.
  for (const ir::Node& node : earlier) {
    if (!node.is_instruction() || node.instruction.opcode != Opcode::assert_multiple) continue;
    const auto* promised = std::get_if<ScalarRegister>(&node.instruction.operands.front());
    if (promised != nullptr && saved.contains(ir::key_of(*promised))) repeated.code.push_back(node);
  }
  return std::move(repeated.code);
}

}  // namespace tpusim::exporter
