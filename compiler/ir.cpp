#include "compiler/ir.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "isa/listing.hpp"
#include "isa/operands.hpp"
#include "isa/values/scalar.hpp"
#include "support/text.hpp"

namespace tpusim::compiler::ir {
namespace {

std::string scalar_text(const Operand& operand) {
  if (const auto* scalar = std::get_if<ScalarRegister>(&operand)) return fmt::format("s{}", scalar->id);
  return std::to_string(std::get<int64_t>(operand));
}

void write_block(const Program& program, const Stage& stage, const Block& block, int depth, std::string& out) {
  const auto line = [&](const std::string& text) { out += fmt::format("{:{}}{}\n", "", 2 * depth, text); };
  for (const Node& node : block) {
    if (node.is_instruction()) {
      line(tpusim::to_text(program, stage, node.instruction));
      continue;
    }
    const bool is_loop = node.kind == Node::Kind::loop;
    line(is_loop ? "loop:" : fmt::format("if {}:", scalar_text(node.condition)));
    write_block(program, stage, node.first, depth + 1, out);
    if (is_loop) line(fmt::format("  leave unless {}", scalar_text(node.condition)));
    if (!is_loop && !node.second.empty()) line("else:");
    write_block(program, stage, node.second, depth + 1, out);
  }
}

}  // namespace

size_t key_count(const Stage& stage) { return 2 * std::max<size_t>(stage.scalar_registers, stage.tile_types.size()); }

std::vector<int> count_writes(const Stage& stage, const Block& block) {
  std::vector<int> writes(key_count(stage));
  for_each_instruction(block, [&](const Instruction& instruction) {
    for_result(instruction, [&](auto result) { ++writes[key_of(result)]; });
  });
  return writes;
}

Use use_of(const StageCode& code, const Window& window) {
  Use use;
  for_each_instruction(code.step, [&](const Instruction& instruction) {
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const auto* view = std::get_if<View>(&instruction.operands[i]);
      if (view == nullptr || view->space == Space::hbm || view->index != window.buffer) continue;
      const size_t destination = info(instruction.opcode).cost == Cost::dma_start ? 1 : 0;
      (i == destination ? use.is_written : use.is_read) = true;
    }
  });
  return use;
}

bool is_output(const Program& program, const StageCode& code, const Window& window) {
  const auto [is_read, is_written] = use_of(code, window);
  const Role role = program.tensors[window.tensor.index].role;
  return role != Role::input && role != Role::constant && (is_written || (!is_read && role == Role::output));
}

const Axis* split_axis(const StageCode& code, int64_t cores) {
  const Axis* uneven = nullptr;
  for (const Axis& axis : code.axes) {
    if (!axis.parallel || std::holds_alternative<int64_t>(axis.index)) continue;
    const auto* extent = std::get_if<int64_t>(&axis.extent);
    if (extent != nullptr && *extent % cores == 0) return &axis;
    if (uneven == nullptr) uneven = &axis;
  }
  return uneven;
}

bool reads(const Block& block, ScalarRegister scalar) {
  return std::ranges::any_of(block, [&](const Node& node) {
    if (!node.is_instruction())
      return node.condition == scalar || reads(node.first, scalar) || reads(node.second, scalar);
    bool found = false;
    for_each_read(node.instruction, [&](auto value) { found = found || key_of(value) == key_of(scalar); });
    return found;
  });
}

bool is_speculable(const Instruction& instruction) {
  if (info(instruction.opcode).cost != Cost::scalar || !has_result(instruction.opcode)) return false;
  if (!is_scalar_division(instruction.opcode)) return true;
  const auto* divisor = std::get_if<int64_t>(&instruction.operands.back());
  return divisor != nullptr && *divisor != 0;
}

std::string to_text(const Program& program, const StageCode& code) {
  const Stage& stage = code.stage;
  std::string out = fmt::format("stage {}:\n", stage.name);
  for (const Buffer& buffer : stage.buffers)
    out += fmt::format("  buffer {}: {}\n", buffer.name, to_string(buffer.type));
  write_block(program, stage, code.code, 1, out);
  for (const Axis& axis : code.axes) {
    out += fmt::format("  grid {} = {} of {}{}\n", axis.name, scalar_text(axis.index), scalar_text(axis.extent),
                       axis.parallel ? ", parallel" : "");
  }
  for (const Window& window : code.windows) {
    std::vector<std::string> index;
    std::ranges::transform(window.index, std::back_inserter(index), scalar_text);
    out += fmt::format("  block {} = {} at ({})\n", stage.buffers[window.buffer].name,
                       tpusim::to_text(program, stage, window.tensor), join(index));
  }
  write_block(program, stage, code.step, 2, out);

  auto label = stage.labels.begin();
  for (int position = 0; position <= std::ssize(stage.code); ++position) {
    for (; label != stage.labels.end() && label->position == position; ++label) out += label->name + ":\n";
    if (position < std::ssize(stage.code)) out += "  " + tpusim::to_text(program, stage, stage.code[position]) + "\n";
  }
  return out;
}

}  // namespace tpusim::compiler::ir
