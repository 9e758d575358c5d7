// How far a core has come through its stage.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "isa/program.hpp"
#include "sim/events.hpp"

namespace tpusim::sim {

struct Moment {
  int core = 0;      // numbered through the mesh
  int position = 0;  // in the stage's code
  std::vector<int32_t> step;
  Cycles now = 0;
  const RegionTiming* region = nullptr;  // which began at `now`; null between regions

  // Only within a region.
  [[nodiscard]] const InstructionTiming& timing() const {
    return region->instructions[position - region->first_instruction];
  }
  // When the current instruction starts.
  [[nodiscard]] Cycles cycle() const { return now + (region != nullptr ? timing().start : 0); }
};

// "core 1", "chip 2" or "core 1 of chip 2"
std::string describe_core(const Program& program, const Stage& stage, int core);
// "k.tile:7", or "instruction 31" where the line is unknown.
std::string describe_line(const Program& program, const Stage& stage, int position);
// "stage first, grid step (i=2), core 0, cycle 2290"
std::string describe_moment(const Program& program, const Stage& stage, const Moment& at);
// The source line, the message, and then the grid step and the cycle.
std::string in_context(const Program& program, const Stage& stage, const Moment& at, const std::string& message);

}  // namespace tpusim::sim
