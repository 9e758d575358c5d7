// Two reports side by side, for the terminal.
#pragma once

#include <string>

#include "driver/report/comparison.hpp"

namespace tpusim::cli {

std::string comparison_text(const driver::RunComparison& comparison);

}  // namespace tpusim::cli
