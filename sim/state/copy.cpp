#include "sim/state/copy.hpp"

#include "support/error.hpp"

namespace tpusim::sim {
namespace {

// HBM pads the last two axes of a tensor to whole tiles, and a DMA of whole tiles may end in that padding.
bool ends_in_padding(const Place& place, int axis) {
  const int from_end = place.box.rank - axis;
  if (from_end > 2 || place.view->ranges[axis].step > 1) return false;
  const int64_t rows = sublanes * packing(place.view->whole.dtype);
  const int64_t largest = place.box.rank == 1 ? rows * lanes : (from_end == 1 ? lanes : rows);
  const int64_t start = place.box.start[axis];
  for (int64_t tile = from_end == 1 ? lanes : 2; tile <= largest; tile *= 2) {
    if (start % tile == 0 && start + place.box.size[axis] == round_up(place.view->whole.shape[axis], tile)) return true;
  }
  return false;
}

// Cuts a place in HBM down to the part that is inside its tensor, and the other end of its DMA likewise. A block may
// overhang by any amount. Returns whether it overhung.
bool clip_overhang(Place& block, Place& buffer, bool is_block) {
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
    if (!is_block && !ends_in_padding(block, axis)) continue;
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
  // Under unchecked loads, as on a chip without bounds checks, a copy of nothing may name any address.
  if (stage.unchecked_loads && copy.source.elements() == 0 && copy.destination.elements() == 0) return copy;
  const Place nominal = copy.destination;
  const bool from_hbm = copy.source.view->space == Space::hbm;
  const bool to_hbm = copy.destination.view->space == Space::hbm;
  if (from_hbm && !to_hbm) check_bounds(program, stage, copy.destination, "DMA writes");
  if (to_hbm ? clip_overhang(copy.destination, copy.source, copy.is_block)
             : from_hbm && clip_overhang(copy.source, copy.destination, copy.is_block)) {
    copy.uncut_destination = nominal;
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
