#include "sim/machine/work_list.hpp"

#include <algorithm>

#include "sim/state/place.hpp"

namespace tpusim::sim {
namespace {

// By buffer.
std::vector<bool> find_dma_buffers(const Stage& stage) {
  std::vector<bool> is_named(stage.buffers.size());
  for (const Instruction& instruction : stage.code) {
    if (info(instruction.opcode).cost != Cost::dma_start) continue;
    for (const Operand& operand : instruction.operands) {
      const auto* view = std::get_if<View>(&operand);
      if (view != nullptr && view->space != Space::hbm) is_named[view->index] = true;
    }
  }
  return is_named;
}

bool is_always_inside(const View& view) {
  const bool moves = std::ranges::any_of(view.ranges, [](const Range& range) { return range.base || range.count; });
  return !moves && locate(view, {}).is_inside();
}

}  // namespace

std::vector<std::vector<int>> list_work(const Stage& stage, std::span<const Region> regions, bool with_values) {
  const std::vector<bool> may_race = find_dma_buffers(stage);
  const auto matters = [&](const Instruction& instruction) {
    if (with_values || !is_tile_instruction(instruction.opcode)) return true;
    if (info(instruction.opcode).unit != Unit::vmem) return false;
    const View& view = view_of_access(instruction);
    return view.space == Space::smem || may_race[view.index] || !is_always_inside(view);
  };
  std::vector<std::vector<int>> work;
  for (const Region& region : regions) {
    std::vector<int>& positions = work.emplace_back();
    for (int position = region.first; position < region.end; ++position) {
      if (matters(stage.code[position])) positions.push_back(position);
    }
  }
  return work;
}

}  // namespace tpusim::sim
