// A job's tensors: what the compiler must know of them, and their values.
#pragma once

#include <string>

#include "driver/job/compiled_job.hpp"
#include "sim/simulate.hpp"
#include "support/progress.hpp"

namespace tpusim::driver {

// What sim::simulate() needs in HBM: read where the job supplies it, else generated.
Tensors load_inputs(const CompiledJob& compiled, const sim::Options& options, const Progress& progress = {});

}  // namespace tpusim::driver
