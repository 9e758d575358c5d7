// The timing rules of each unit: how it expands an instruction into operations of the schedule.
#pragma once

#include "isa/program.hpp"

namespace tpusim::sim {

class Schedule;
using Rules = void (*)(Schedule&, const Instruction&);

// Scalar instructions, and the starting of and waiting for DMAs.
void scalar_unit_rules(Schedule& schedule, const Instruction& instruction);
void vmem_port_rules(Schedule& schedule, const Instruction& instruction);
// The vector ALUs and their transcendental pipe.
void vector_unit_rules(Schedule& schedule, const Instruction& instruction);
void cross_lane_unit_rules(Schedule& schedule, const Instruction& instruction);
void matrix_unit_rules(Schedule& schedule, const Instruction& instruction);

}  // namespace tpusim::sim
