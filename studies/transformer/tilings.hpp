// The few tilings that a step tries for each of its kernels.
#pragma once

#include <vector>

#include "driver/job/job.hpp"

namespace tpusim::transformer {

// `job` names a library kernel and its shape. Some of the tilings may not fit the chip.
std::vector<Settings> tilings_to_try(const driver::Job& job);

}  // namespace tpusim::transformer
