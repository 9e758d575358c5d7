// The inputs of which a job's result needs only a part, as the job's reference tells.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "driver/job/compiled_job.hpp"

namespace tpusim::driver {

using NeededBytes = std::map<std::string, int64_t>;  // by the input's name

// It reads just integer tables, so a timing-only run gets the same.
NeededBytes needed_bytes(const CompiledJob& compiled);

}  // namespace tpusim::driver
