#include "studies/transformer/slice.hpp"

#include <span>

namespace tpusim::transformer {
namespace {

void add_placements(std::span<const sim::Axis> axes, int64_t model_chips, const Placement& so_far,
                    std::vector<Placement>& placements) {
  if (axes.empty()) {
    if (model_chips == 1) placements.push_back(so_far);
    return;
  }
  const sim::Axis& axis = axes.front();
  for (int taken = 1; taken <= axis.length; ++taken) {
    if (axis.length % taken != 0 || model_chips % taken != 0) continue;
    Placement placement = so_far;
    const bool is_whole = taken == axis.length;
    if (taken > 1) placement.model.push_back(axis.thinned(taken, 1));
    if (!is_whole) placement.data.push_back(axis.thinned(axis.length / taken, taken));
    placement.shares_links = so_far.shares_links || (taken > 1 && !is_whole);
    add_placements(axes.subspan(1), model_chips / taken, placement, placements);
  }
}

}  // namespace

std::vector<sim::Axis> linked_axes(std::vector<sim::Axis> axes) {
  std::erase_if(axes, [](const sim::Axis& axis) { return axis.length <= 1; });
  return axes;
}

std::vector<Placement> placements_of(const std::vector<sim::Axis>& topology, int64_t model_chips) {
  std::vector<Placement> placements;
  add_placements(topology, model_chips, {}, placements);
  return placements;
}

std::vector<Placement> with_experts(const Placement& placement, int64_t expert_chips, bool takes_from_data) {
  std::vector<Placement> placements;
  for (const Placement& parts : placements_of(takes_from_data ? placement.data : placement.model, expert_chips))
    placements.push_back({placement.data, placement.model, placement.shares_links, parts.model, parts.data});
  return placements;
}

}  // namespace tpusim::transformer
