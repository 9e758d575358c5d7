#include "cli/text/scores.hpp"

#include <nlohmann/json.hpp>

namespace tpusim::cli {

void append_score_headings(std::vector<std::string>& cells) {
  cells.insert(cells.end(), {"median", "p90", "rank", "regret", "worst"});
}

void append_scores(std::vector<std::string>& cells, const Json& scores) {
  const auto share = [&](const char* key) {
    return scores.at(key).is_null() ? "-" : fmt::format("{:.1f}%", 100 * scores.at(key).get<double>());
  };
  const Json& rank = scores.at("rank_correlation");
  cells.insert(cells.end(), {share("median_error"), share("p90_error"),
                             rank.is_null() ? "-" : fmt::format("{:.2f}", rank.get<double>()), share("mean_regret"),
                             share("worst_regret")});
}

}  // namespace tpusim::cli
