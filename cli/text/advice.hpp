// The changes of tiling that `run --advise` found, for the terminal.
#pragma once

#include <string>
#include <vector>

#include "driver/report/report.hpp"
#include "studies/sweep/advice.hpp"

namespace tpusim::cli {

std::string advice_text(const std::vector<sweep::Advice>& advice, const driver::Report& report);

}  // namespace tpusim::cli
