// Gives each operation its register and its cycle. This is the one model of spills: the values that it has to store
// are both the spill space and the extra loads and stores.
#pragma once

#include "sim/events.hpp"
#include "sim/timing/graph.hpp"

namespace tpusim::sim {

// Takes the operations in order. A vreg is loaded just before it is read. When the registers run out, the value that is
// read furthest ahead gives up its own, and is stored unless VMEM has it already. Each operation then takes the first
// free slot at which its operands are ready and the last reader of its register has issued.
// The compiler adds spill code late, and does not always find room for it: each spill costs `schedule.spill_cycles`
// more.
//
// `timing` comes with its instructions, and gets their times. Returns the most vregs that are spilled at once.
int64_t bundle(const Graph& graph, const Chip& chip, int64_t registers, RegionTiming& timing);

}  // namespace tpusim::sim
