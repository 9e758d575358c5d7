#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "compiler/checks/checks.hpp"
#include "compiler/passes/passes.hpp"

namespace tpusim::compiler {
namespace {

// Kernels also declare blocks that only hold their running state, and that nothing ever reads back.
bool is_result(const Program& program, const std::deque<ir::StageCode>& stages, const ir::Window& window) {
  const int tensor = window.tensor.index;
  bool is_used = program.tensors[tensor].is_output();
  const auto note_copy = [&](const Instruction& instruction) {
    const auto* source = instruction.opcode == Opcode::dma ? std::get_if<View>(&instruction.operands.front()) : nullptr;
    is_used = is_used || (source != nullptr && source->space == Space::hbm && source->index == tensor);
  };
  for (const ir::StageCode& code : stages) {
    for (const ir::Window& other : code.windows)
      is_used = is_used || (&other != &window && other.tensor.index == tensor);
    ir::for_each_instruction(code.code, note_copy);
    ir::for_each_instruction(code.step, note_copy);
  }
  return is_used;
}

// The first parallel axis that the block's index does not depend on, or null.
const ir::Axis* find_ignored_axis(const ir::StageCode& code, const ir::Window& window) {
  const auto index_code_end = code.step.begin() + static_cast<ptrdiff_t>(code.index_code_size);
  const ir::Block index_map = backward_slice(code.stage, {code.step.begin(), index_code_end}, window.index);
  const auto found = std::ranges::find_if(code.axes, [&](const ir::Axis& axis) {
    const auto* index = std::get_if<ScalarRegister>(&axis.index);
    return axis.parallel && index != nullptr && !ir::reads(index_map, *index) &&
           std::ranges::count(window.index, axis.index) == 0;
  });
  return found == code.axes.end() ? nullptr : &*found;
}

}  // namespace

void check_parallel_axes(const Program& program, const std::deque<ir::StageCode>& stages, FoldedWarnings& warnings) {
  for (const ir::StageCode& code : stages) {
    for (const ir::Window& window : code.windows) {
      const ir::Axis* axis = ir::use_of(code, window).is_written ? find_ignored_axis(code, window) : nullptr;
      if (axis == nullptr || !is_result(program, stages, window)) continue;
      const HbmTensor& tensor = program.tensors[window.tensor.index];
      if (tensor.role == Role::input || tensor.role == Role::constant) continue;
      const std::string message = fmt::format(
          "the axis {} is marked parallel, but all its steps write the same block of {}; a chip with two cores may "
          "split it, and lose one core's part. Mark only the axes that the output's index depends on",
          axis->name, tensor.name);
      warnings.add({WarningKind::summed_parallel_axis, message, program.file_line(window.source), "", tensor.name});
    }
  }
}

}  // namespace tpusim::compiler
