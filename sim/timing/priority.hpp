// The order in which operations get their choice of slots.
#pragma once

#include "sim/timing/graph.hpp"

namespace tpusim::sim {

// The flow of rows through the matrix units comes first, since it cannot be reordered. Each store comes as soon as the
// rows that it needs have passed, row by row, and every other operation just before the first that needs it. So the
// order follows the graph, and not how its source was spelled. An operation that nothing needs is left out.
// Returns the graph with its operations in that order, in which the later passes read it.
Graph by_priority(const Graph& graph);

}  // namespace tpusim::sim
