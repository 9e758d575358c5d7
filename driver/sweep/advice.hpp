// What a small change of tiling would gain, found by running it.
#pragma once

#include "driver/compiled_job.hpp"
#include "driver/sweep/evaluator.hpp"

namespace tpusim::driver::sweep {

// The report's `advice`: the useful changes to neighbouring candidates, the greatest gain first.
Json advise(const CompiledJob& compiled, const Options& options);

}  // namespace tpusim::driver::sweep
