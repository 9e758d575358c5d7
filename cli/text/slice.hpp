// The chips and links of a report, for the terminal.
#pragma once

#include <string>

#include "driver/report/slice_figures.hpp"

namespace tpusim::cli {

std::string slice_text(const driver::SliceFigures& slice, const Chip& chip);

}  // namespace tpusim::cli
