// A sweep as a table for spreadsheets.
#pragma once

#include <string>
#include <vector>

#include "studies/sweep/subject.hpp"

namespace tpusim::sweep {

// Every key that some point sets, in order of first appearance.
std::vector<std::string> swept_keys(const Json& document);

// One row for each point. Text that a spreadsheet would take for a formula gets an apostrophe in front.
std::string write_csv(const Json& document, const Criteria& criteria);

}  // namespace tpusim::sweep
