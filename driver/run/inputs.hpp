// A job's tensors: what the compiler must know of them, and their values.
#pragma once

#include <string>

#include "driver/job/compiled_job.hpp"
#include "sim/simulate.hpp"
#include "support/progress.hpp"

namespace tpusim::driver {

// Read if the job supplies it, else generated.
Tensor load_input(const CompiledJob& compiled, const HbmTensor& tensor);

// What sim::simulate() needs in HBM.
Tensors load_inputs(const CompiledJob& compiled, const sim::Options& options, const Progress& progress = {});

}  // namespace tpusim::driver
