// Carries a point's schedule from the process that prepared the point to the one that times it.
#pragma once

#include <string>

#include "driver/job/compiled_job.hpp"

namespace tpusim::sweep {

// As text. Empty if the schedule is as quickly made again.
std::string pack_schedule(const driver::CompiledJob& compiled);
// Gives it to another compilation of the same job. Does nothing with an empty text.
void unpack_schedule(const std::string& text, driver::CompiledJob& compiled);

}  // namespace tpusim::sweep
