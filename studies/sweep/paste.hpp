// The lines that give a point's tiling to the upstream kernel that it follows.
#pragma once

#include <string>
#include <vector>

#include "driver/job/compiled_job.hpp"
#include "studies/sweep/point.hpp"

namespace tpusim::sweep {

// One for each library. A VMEM limit that must be raised is an argument in them, or else a last line of its own.
std::vector<PasteLine> paste_lines(const driver::CompiledJob& compiled, int64_t vmem_bytes);

}  // namespace tpusim::sweep
