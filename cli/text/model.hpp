// A model's report, for the terminal.
#pragma once

#include <string>

#include "support/json.hpp"

namespace tpusim::cli {

// Without `lists_launches`, the kernels are summed by the library kernel that they run.
std::string model_text(const Json& report, bool lists_launches);

}  // namespace tpusim::cli
