// Sweeps and advice, for the terminal.
#pragma once

#include <string>

#include "driver/sweep/subject.hpp"

namespace tpusim::cli {

// Unless it `lists_all`, long tables are cut short.
std::string sweep_text(const driver::Json& document, const driver::sweep::Criteria& criteria, bool lists_all);

// Of a report's `advice`.
std::string advice_text(const driver::Json& report);

}  // namespace tpusim::cli
