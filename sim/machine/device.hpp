// The whole chip: its cores, the HBM that they share, and the links to other chips.
#pragma once

#include "sim/machine/run.hpp"

namespace tpusim::sim {

class Network;

// Runs one stage to its end, and returns the cycle. The model is elaborated on the first call.
Cycles run_on_device(Run& run, int stage, Cycles start);

// No module can be made once any has run, so the links are elaborated with the cores.
Network& elaborated_network();

}  // namespace tpusim::sim
