// Whether a job fits its chip, and the way out when it does not.
#pragma once

#include "driver/compiled_job.hpp"

namespace tpusim::driver {

// As check_fit(), but a VMEM overflow also names a nearby tiling that fits, which takes a few compilations to find.
void check_job_fits(const CompiledJob& compiled);

}  // namespace tpusim::driver
