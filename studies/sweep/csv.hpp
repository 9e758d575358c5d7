// A sweep as a table for spreadsheets.
#pragma once

#include <string>

#include "studies/sweep/ranking.hpp"

namespace tpusim::sweep {

// One row for each point. Text that a spreadsheet would take for a formula gets an apostrophe in front.
std::string write_csv(const Ranking& ranking);

}  // namespace tpusim::sweep
