// What a small change of tiling would gain, found by running it.
#pragma once

#include "driver/job/compiled_job.hpp"
#include "studies/sweep/evaluator.hpp"

namespace tpusim::sweep {

// The report's `advice`: the useful changes to neighbouring candidates, the greatest gain first.
Json advise(const driver::CompiledJob& compiled, const Options& options);

}  // namespace tpusim::sweep
