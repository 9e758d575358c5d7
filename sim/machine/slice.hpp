// The whole model: any number of chips on one time base, and the links between them.
#pragma once

#include "sim/machine/run.hpp"

namespace tpusim::sim {

class Network;

// Runs one stage to its end on every chip of the program's mesh, and returns the cycle.
Cycles run_on_slice(Run& run, int stage, Cycles start);

// No module can be made once any has run, so the collectives' network is elaborated with the chips.
Network& elaborated_network();

}  // namespace tpusim::sim
