#include "traces/writers.hpp"

#include "isa/values/position.hpp"

namespace tpusim::traces {
namespace {

bool contains(const sim::Box& box, const View& view, std::span<const int64_t> index) {
  for (int axis = 0; axis < box.rank; ++axis) {
    const int64_t offset = index[axis] - box.start[axis];
    const int64_t step = view.ranges[axis].step;
    if (offset < 0 || offset % step != 0 || offset / step >= box.size[axis]) return false;
  }
  return true;
}

}  // namespace

std::optional<GridStep> WriterListener::writer_of(int tensor, std::span<const int64_t> index) const {
  int64_t position = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    position = position * program_.tensors[tensor].type.shape[axis] + index[axis];
  }
  std::optional<GridStep> last;
  for (const Write& write : writes_) {
    if (write.tensor != tensor) continue;
    // The DMA may have seen the tensor in another shape.
    const auto& destination = std::get<View>(program_.stages[write.step.stage].code[write.instruction].operands[1]);
    if (contains(write.box, destination, unravel(position, destination.whole.shape))) last = write.step;
  }
  return last;
}

void WriterListener::stage_began(int stage, Cycles /*now*/) { steps_.fill({.stage = stage}); }

void WriterListener::step_began(int core, std::span<const int32_t> indices, Cycles /*now*/) {
  steps_[core].indices.assign(indices.begin(), indices.end());
}

void WriterListener::transfer_issued(const sim::Transfer& transfer) {
  if (!transfer.is_write || transfer.tensor < 0 || !program_.tensors[transfer.tensor].is_output()) return;
  writes_.push_back({transfer.tensor, transfer.instruction, transfer.box, steps_[transfer.core]});
}

}  // namespace tpusim::traces
