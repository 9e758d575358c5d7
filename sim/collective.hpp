// Runs a collective on the SystemC model of the links between chips, before, between or after any kernels.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/interconnect/topology.hpp"

namespace tpusim::sim {

// Returns nanoseconds. `bytes` is the whole array: what each chip holds after a gather, or before a reduction or
// an all-to-all.
int64_t simulate_collective(Collective collective, int64_t bytes, std::vector<Axis> axes);

}  // namespace tpusim::sim
