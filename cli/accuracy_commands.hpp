// What `validate` and `calibrate` share: choosing measurements, and showing scores.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "driver/accuracy/measurements.hpp"

namespace tpusim::cli {

std::vector<Flag> measurement_flags();
// From the command's file, or else the shipped ones; narrowed by --chip and changed by --set.
std::vector<driver::Measurement> measurements_of(const Arguments& arguments);

// Cells for a table: median, 90th percentile, rank correlation, and mean and worst regret.
void append_score_headings(std::vector<std::string>& cells);
void append_scores(std::vector<std::string>& cells, const driver::Json& scores);

}  // namespace tpusim::cli
