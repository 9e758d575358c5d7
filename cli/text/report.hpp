// A run's report, for the terminal.
#pragma once

#include <string>

#include "driver/report/report.hpp"

namespace tpusim::cli {

std::string report_text(const driver::Report& report);

// 1 if the outputs failed verification, which is then said on standard error. Else 0.
int exit_status_of(const driver::Report& report);

}  // namespace tpusim::cli
