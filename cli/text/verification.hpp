// Whether a run's outputs are right, for the terminal.
#pragma once

#include <string>

#include "driver/verify/verification.hpp"

namespace tpusim::cli {

// With `names_stages`, a grid step is followed by its stage.
std::string verification_text(const driver::Verification& verification, bool names_stages);

}  // namespace tpusim::cli
