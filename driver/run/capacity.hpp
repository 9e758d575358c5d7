// Whether a job fits its chip, and the way out when it does not.
#pragma once

#include "driver/job/compiled_job.hpp"
#include "support/progress.hpp"

namespace tpusim::driver {

// As check_capacity(), but a VMEM overflow also names a nearby tiling that fits, which takes a few compilations to
// find.
void check_job_capacity(const CompiledJob& compiled, const Progress& progress = {});

}  // namespace tpusim::driver
