#include "traces/writers.hpp"

#include "isa/values/position.hpp"
#include "isa/values/shards.hpp"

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

// The element's flat position in the chip's part of the tensor, if it is in that.
std::optional<int64_t> position_on(int chip, const Program& program, const HbmTensor& tensor,
                                   std::span<const int64_t> index) {
  const Shape origin = shard_origin(program.mesh, tensor, chip);
  const Shape shard = tensor.shard().shape;
  int64_t position = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    const int64_t offset = index[axis] - origin[axis];
    if (offset < 0 || offset >= shard[axis]) return std::nullopt;
    position = position * shard[axis] + offset;
  }
  return position;
}

}  // namespace

std::optional<GridStep> WriterListener::writer_of(int tensor, std::span<const int64_t> index, int first_chip) const {
  const auto position_at = [&](int chip) { return position_on(chip, program_, program_.tensors[tensor], index); };
  int chip = first_chip;
  while (chip < program_.chips() && !position_at(chip)) ++chip;
  const std::optional<int64_t> position = position_at(chip);
  if (!position) return std::nullopt;
  std::optional<GridStep> last;
  for (const Write& write : writes_) {
    if (write.tensor != tensor || write.step.chip != chip) continue;
    // The DMA may have seen the tensor in another shape.
    const auto& destination = std::get<View>(program_.stages[write.step.stage].code[write.instruction].operands[1]);
    if (contains(write.box, destination, unravel(*position, destination.whole.shape))) last = write.step;
  }
  return last;
}

void WriterListener::stage_began(int stage, Cycles /*now*/) {
  steps_.clear();
  for (int core = 0; core < sim::core_number(program_.chips(), 0); ++core)
    steps_.push_back({.stage = stage, .chip = sim::chip_of(core)});
}

void WriterListener::step_began(int core, std::span<const int32_t> indices, Cycles /*now*/) {
  steps_[core].indices.assign(indices.begin(), indices.end());
}

void WriterListener::transfer_issued(const sim::Transfer& transfer) {
  if (!transfer.is_write || transfer.tensor < 0 || !program_.tensors[transfer.tensor].is_output()) return;
  writes_.push_back({transfer.tensor, transfer.instruction, transfer.box, steps_[transfer.core]});
}

}  // namespace tpusim::traces
