#include "sim/checker/tensor_uses.hpp"

namespace tpusim::sim {

std::vector<TensorUse> find_tensor_uses(const Program& program, const Stage& stage) {
  std::vector<TensorUse> uses(program.tensors.size());
  for (const Instruction& dma : stage.code) {
    if (info(dma.opcode).cost != Cost::dma_start) continue;
    const View& source = std::get<View>(dma.operands[0]);
    const View& destination = std::get<View>(dma.operands[1]);
    if (source.space == Space::hbm) uses[source.index].is_read = true;
    if (destination.space != Space::hbm) continue;
    uses[destination.index].is_written = true;
    if (dma.opcode != Opcode::dma_block) uses[destination.index].is_written_by_hand = true;
  }
  return uses;
}

}  // namespace tpusim::sim
