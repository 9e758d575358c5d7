// A verification, in words.
#pragma once

#include <string>

#include "driver/job/compiled_job.hpp"
#include "driver/verify/verification.hpp"

namespace tpusim::driver {

std::string verdict_text(const Verification& verification);

// What was compared, how closely, and on which inputs.
std::string checked_text(const CompiledJob& compiled, const Verification& verification, bool was_probed);

}  // namespace tpusim::driver
