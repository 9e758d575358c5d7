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
#include "sim/options.hpp"
#include "sim/timing/schedule.hpp"

namespace tpusim::sim {

// Whether a run needs the tensor's contents. A timing-only run needs just the integer tables that reach SMEM, and
// whatever else its branches and DMAs depend on.
bool needs_values(const Program& program, int tensor, const Options& options);

// The schedule must be for this chip, and have passed check_capacity().
// `hbm` holds, by name and in the declared type, each input and constant whose values are needed.
// The run adds its outputs and temporaries. These are whole tensors, however many chips share them. Throws
// ErrorKind::fault when the kernel is wrong.
Cycles simulate(const Program& program, const Chip& chip, const Schedule& schedule, Tensors& hbm,
                const Options& options, std::span<Listener* const> listeners);

}  // namespace tpusim::sim
