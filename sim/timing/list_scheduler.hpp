// Interleaves a region's operations, as if there were no end of registers.
#pragma once

#include "sim/timing/graph.hpp"

namespace tpusim::sim {

// Leaves the operations that are needed, in the order of a list schedule. Each takes the first free slot once its
// operands are ready, in order of priority, but none overtakes one that is `schedule.window` places ahead of it. Then
// those that would only hold a register for longer are put off until they are needed.
void interleave(Graph& graph, const Chip& chip);

}  // namespace tpusim::sim
