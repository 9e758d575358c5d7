// The ways to lay a [data, model] mesh on the links of a slice.
#pragma once

#include <cstdint>
#include <vector>

#include "driver/job/slice.hpp"

namespace tpusim::transformer {

using driver::read_slice;
using driver::Slice;
using driver::topology_of;
using driver::usual_slices;

// Without the axes of one chip, which have no links.
std::vector<sim::Axis> linked_axes(std::vector<sim::Axis> axes);

// The links that each axis of a mesh runs its collectives on.
struct Placement {
  std::vector<sim::Axis> data;
  std::vector<sim::Axis> model;
  bool shares_links = false;  // some axis of the topology is cut between the two
  // The part of one of those two that shares out the experts, and the rest of it.
  std::vector<sim::Axis> expert;
  std::vector<sim::Axis> beside_experts;
};

// Every way to give `model_chips` neighbouring chips to the model axis. That number must divide the slice's chips.
std::vector<Placement> placements_of(const std::vector<sim::Axis>& topology, int64_t model_chips);
// Every way to give `expert_chips` of the placement's data axis, or else of its model axis, to the experts.
std::vector<Placement> with_experts(const Placement& placement, int64_t expert_chips, bool takes_from_data);

}  // namespace tpusim::transformer
