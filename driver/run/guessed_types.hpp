// Warns of the input files whose element type had to be guessed.
#pragma once

#include <vector>

#include "driver/job/compiled_job.hpp"
#include "isa/warning.hpp"

namespace tpusim::driver {

std::vector<Warning> guessed_types(const CompiledJob& compiled);

}  // namespace tpusim::driver
