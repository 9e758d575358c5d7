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
};

// Every way to give `model_chips` neighbouring chips to the model axis. That number must divide the slice's chips.
std::vector<Placement> placements_of(const std::vector<sim::Axis>& topology, int64_t model_chips);

}  // namespace tpusim::transformer
