#include <fmt/core.h>

#include <optional>
#include <vector>

#include "compiler/checks/checks.hpp"

namespace tpusim::compiler {

void check_aliased_outputs(const Program& program, FoldedWarnings& warnings) {
  std::vector<std::optional<SourceLine>> block_lines(program.tensors.size());
  std::vector<bool> is_written(program.tensors.size());
  for (const Stage& stage : program.stages) {
    for (const Instruction& instruction : stage.code) {
      if (info(instruction.opcode).cost != Cost::dma_start) continue;
      const View& source = std::get<View>(instruction.operands[0]);
      const View& destination = std::get<View>(instruction.operands[1]);
      if (destination.space == Space::hbm) is_written[destination.index] = true;
      if (source.space == Space::hbm && instruction.opcode == Opcode::dma_block)
        block_lines[source.index] = instruction.source;
    }
  }
  for (size_t i = 0; i < program.tensors.size(); ++i) {
    const HbmTensor& tensor = program.tensors[i];
    const std::optional<SourceLine> line = block_lines[i];
    if (tensor.role != Role::in_out || is_written[i] || !line) continue;
    const std::string message = fmt::format(
        "the output block of {} is never stored to. Sharing memory with an input does not fill it, so the chip writes "
        "back whatever its buffer held; copy the input's block to it",
        tensor.name);
    warnings.add({WarningKind::unstored_block, message, program.file_line(*line), "", tensor.name});
  }
}

}  // namespace tpusim::compiler
