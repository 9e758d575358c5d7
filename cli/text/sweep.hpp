// Sweeps and advice, for the terminal.
#pragma once

#include <string>

#include "studies/sweep/subject.hpp"

namespace tpusim::cli {

// Unless it `lists_all`, long tables are cut short.
std::string sweep_text(const Json& document, const sweep::Criteria& criteria, bool lists_all);

// Of a report's `advice`.
std::string advice_text(const Json& report);

}  // namespace tpusim::cli
