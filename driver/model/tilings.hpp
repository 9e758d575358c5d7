// The few tilings that a step tries for each of its kernels.
#pragma once

#include <vector>

#include "driver/job.hpp"

namespace tpusim::driver::model {

// `job` names a library kernel and its shape. Some of the tilings may not fit the chip.
std::vector<Settings> tilings_to_try(const Job& job);

}  // namespace tpusim::driver::model
