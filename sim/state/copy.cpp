#include "sim/state/copy.hpp"

#include "support/error.hpp"

namespace tpusim::sim {
namespace {

// Cuts a block down to the part that is inside its tensor, and its buffer likewise. Returns whether it overhung.
bool clip_overhang(Place& block, Place& buffer) {
  bool overhangs = false;
  int buffer_axis = -1;
  for (int axis = 0; axis < block.box.rank; ++axis) {
    if (block.view->ranges[axis].squeezed) continue;
    do {
      ++buffer_axis;
    } while (buffer_axis < buffer.box.rank && buffer.view->ranges[buffer_axis].squeezed);
    const int64_t inside = block.view->whole.shape[axis] - block.box.start[axis];
    const bool is_matched = buffer_axis < buffer.box.rank && buffer.box.size[buffer_axis] == block.box.size[axis];
    if (inside <= 0 || inside >= block.box.size[axis] || !is_matched) continue;
    block.box.size[axis] = buffer.box.size[buffer_axis] = static_cast<int32_t>(inside);
    overhangs = true;
  }
  return overhangs;
}

}  // namespace

Copy locate_copy(const Program& program, const Stage& stage, int instruction, std::span<const int32_t> scalars) {
  const Instruction& dma = stage.code[instruction];
  Copy copy{.source = locate(std::get<View>(dma.operands[0]), scalars),
            .destination = locate(std::get<View>(dma.operands[1]), scalars),
            .is_block = dma.opcode == Opcode::dma_block,
            .instruction = instruction};
  const Place nominal = copy.destination;
  if (copy.is_block && copy.destination.view->space == Space::hbm) {
    copy.overhangs = clip_overhang(copy.destination, copy.source);
  } else if (copy.is_block && copy.source.view->space == Space::hbm) {
    check_bounds(program, stage, copy.destination, "DMA writes");
    copy.overhangs = clip_overhang(copy.source, copy.destination);
  }
  check_bounds(program, stage, copy.source, "DMA reads");
  check_bounds(program, stage, copy.destination, "DMA writes");
  if (copy.source.elements() != copy.destination.elements()) {
    fault("this DMA copies {} to {}, which differ in size", describe(program, stage, copy.source),
          describe(program, stage, copy.destination));
  }
  copy.signalled_bytes = nominal.bytes();
  return copy;
}

}  // namespace tpusim::sim
