// What one run of a region puts on the timeline. It is the same for every run, so it is worked out once.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "isa/program.hpp"
#include "sim/events.hpp"

namespace tpusim::traces {

// What code is there to do, in rising order: code with products also has tile instructions, and any may start DMAs.
enum class Work : uint8_t { copies, tiles, products };

Work highest_work(std::span<const Instruction> code);

struct InstructionSlice {
  Unit unit = Unit::scalar;
  int lane = 0;
  Cycles start = 0;
  Cycles end = 0;
  std::string label;
};

struct RegionSlices {
  std::string label;  // of the whole region, which is named after its largest cause
  std::vector<InstructionSlice> instructions;
  Work work = Work::copies;
  bool builds_mask = false;  // compares integer tiles, such as positions or segment ids
};

RegionSlices slice_region(const Program& program, const Stage& stage, const sim::RegionTiming& timing);

// The members of a slice's `args` that lead back to its instruction and source line.
std::string origin_args(const Program& program, const Stage& stage, int instruction);

}  // namespace tpusim::traces
