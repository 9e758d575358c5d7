// The static schedule of a program: what a TPU's compiler decides before the kernel runs.
//
// Each region is expanded into a graph of vreg operations (expansion.hpp, units/), which are interleaved
// (list_scheduler.hpp) and then given registers and cycles (bundler.hpp).
#pragma once

#include <vector>

#include "isa/analysis/footprint.hpp"
#include "isa/chip.hpp"
#include "isa/program.hpp"
#include "sim/events.hpp"

namespace tpusim::sim {

// By stage.
struct Schedule {
  // As find_regions() numbers them. None if a buffer or a tile shows that the stage cannot fit in the chip's VMEM.
  std::vector<std::vector<RegionTiming>> regions;
  std::vector<Footprint> footprints;  // with the spills that the schedule causes
  int64_t operations = 0;             // on vregs, in all; the time to make the schedule grows with them
};

// Throws ErrorKind::does_not_fit for a region that is too long for any chip.
Schedule schedule_program(const Program& program, const Chip& chip);

}  // namespace tpusim::sim
