// The timing of instructions that move elements without computing on them.
#pragma once

#include "sim/timing/schedule.hpp"

namespace tpusim::sim {

enum class Movement : uint8_t {
  whole_vregs,      // only renames registers
  across_sublanes,  // rotations and selects in the ALUs
  across_lanes,     // a trip through a cross-lane unit, and a select
};

// Each vreg of the result waits for its share of the source, in order.
ReadyTimes rearrange(Schedule& schedule, const Operand& source, const Type& result, Movement movement);

// broadcast, reshape, slice, concat and bitcast.
void layout_rules(Schedule& schedule, const Instruction& instruction);

}  // namespace tpusim::sim
