// What a simulation computes and checks.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/interconnect/topology.hpp"

namespace tpusim::sim {

// Ways to simulate faster, which docs/performance.md describes. None changes a cycle, a byte or a verdict.
struct Shortcuts {
  bool decodes_views = true;  // work out before the run all that is constant about an access, a fetch or a wait
  bool leaps = true;          // skip SystemC's scheduler while only HBM has anything to do
  bool repeats_steps = true;  // replay the DMAs of grid steps that take the path of earlier ones
};

struct Options {
  bool timing_only = false;  // compute only what time depends on; the cycles and bytes are the same
  bool check = true;         // the kernel checker; accesses out of bounds fault even without it
  bool trap_nan = false;     // fault at the first instruction that makes a NaN
  int64_t max_instructions_per_step = 100'000'000;  // beyond this a loop counts as runaway
  std::vector<Axis> slice;                          // that holds the program's mesh; without one, the chips form a ring
  Shortcuts shortcuts;
};

}  // namespace tpusim::sim
