// The whole chip: its cores and the HBM that they share.
#pragma once

#include "sim/model/run.hpp"

namespace tpusim::sim {

// Runs one stage to its end, and returns the cycle. The model is elaborated on the first call.
Cycles run_on_device(Run& run, int stage, Cycles start);

}  // namespace tpusim::sim
