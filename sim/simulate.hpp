// Runs a program on the SystemC model. May be called any number of times in a process, from one thread.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "isa/chip.hpp"
#include "isa/program.hpp"
#include "isa/values/tensor.hpp"
#include "sim/events.hpp"
#include "sim/timing/schedule.hpp"

namespace tpusim::sim {

struct Options {
  bool timing_only = false;  // compute only what time depends on; the cycles and bytes are the same
  bool check = true;         // the kernel checker; accesses out of bounds fault even without it
  bool trap_nan = false;     // fault at the first instruction that makes a NaN
  int64_t max_instructions_per_step = 100'000'000;  // beyond this a loop counts as runaway
};

// Whether a run needs the tensor's contents. A timing-only run needs just the integer tables that reach SMEM, and
// whatever else its branches and DMAs depend on.
bool needs_values(const Program& program, int tensor, const Options& options);

// The schedule must be for this chip, and have passed check_capacity().
// `hbm` holds, by name and in the declared type, each input and constant whose values are needed.
// The run adds its outputs and temporaries. Throws ErrorKind::fault when the kernel is wrong.
Cycles simulate(const Program& program, const Chip& chip, const Schedule& schedule, Tensors& hbm,
                const Options& options, std::span<Listener* const> listeners);

}  // namespace tpusim::sim
