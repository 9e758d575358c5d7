// A sweep's ranking, for the terminal.
#pragma once

#include <string>

#include "studies/sweep/ranking.hpp"

namespace tpusim::cli {

// All but the verdict on the best point, which comes later. Unless it `lists_all`, long tables are cut short.
std::string ranking_text(const sweep::Ranking& ranking, bool lists_all);

}  // namespace tpusim::cli
