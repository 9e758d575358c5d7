// A model's report, for the terminal.
#pragma once

#include <string>

#include "studies/transformer/report.hpp"

namespace tpusim::cli {

std::string model_text(const transformer::ModelReport& report, bool lists_launches);

}  // namespace tpusim::cli
