#include "sim/checker/sharing.hpp"

#include <algorithm>

namespace tpusim::sim {
namespace {

const View& view_at(const Instruction& instruction, size_t position) {
  return std::get<View>(instruction.operands[position]);
}

}  // namespace

Sharing::Sharing(const Program& program, const Stage& stage)
    : is_shared_(stage.buffers.size()), is_watched_(stage.buffers.size() + program.tensors.size()) {
  for (const Instruction& instruction : stage.code) note_shared(instruction);
  any_ = std::ranges::count(is_shared_, true) > 0;
  is_followed_ = is_shared_;
  const auto for_each_dma_end = [&](const auto& visit) {
    for (const Instruction& dma : stage.code) {
      if (info(dma.opcode).cost != Cost::dma_start) continue;
      for (const size_t end : {0, 1}) visit(view_at(dma, end), view_at(dma, 2));
    }
  };
  for_each_dma_end([&](const View& end, const View& semaphore) {
    const bool can_change = end.space != Space::hbm || program.tensors[end.index].role != Role::input;
    if (can_change && is_shared(semaphore)) is_watched_[memory_of(end)] = true;
  });
  for_each_dma_end([&](const View& end, const View& semaphore) {
    if (is_watched(end)) is_followed_[semaphore.index] = true;
  });
}

void Sharing::note_shared(const Instruction& instruction) {
  if (instruction.opcode == Opcode::signal || instruction.opcode == Opcode::take)
    is_shared_[view_at(instruction, 0).index] = true;
  if (instruction.opcode != Opcode::dma_remote) return;
  is_shared_[view_at(instruction, 2).index] = is_shared_[view_at(instruction, 3).index] = true;
  const View& destination = view_at(instruction, 1);
  const auto is_same = [&](const View* inbox) { return inbox->index == destination.index; };
  if (destination.space != Space::hbm && std::ranges::none_of(inboxes_, is_same)) inboxes_.push_back(&destination);
}

}  // namespace tpusim::sim
