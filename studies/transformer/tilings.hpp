// The few tilings that a step tries for each of its kernels.
#pragma once

#include <vector>

#include "driver/job/job.hpp"

namespace tpusim::transformer {

// The kernel's shortlist, or else its default and a few other sizes for its first key. Some may not fit the chip.
std::vector<Settings> tilings_to_try(const driver::Job& job);

}  // namespace tpusim::transformer
