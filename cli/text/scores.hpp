// How well predictions match measurements, for the terminal.
#pragma once

#include <string>
#include <vector>

#include "support/json.hpp"

namespace tpusim::cli {

// Cells for a table: median, 90th percentile, rank correlation, and mean and worst regret.
void append_score_headings(std::vector<std::string>& cells);
void append_scores(std::vector<std::string>& cells, const Json& scores);

}  // namespace tpusim::cli
