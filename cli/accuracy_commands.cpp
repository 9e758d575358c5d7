#include "cli/accuracy_commands.hpp"

#include <nlohmann/json.hpp>

#include "isa/error.hpp"

namespace tpusim::cli {

std::vector<Flag> measurement_flags() {
  return {{"chip", "NAME", "use only this chip's measurements"},
          {"set", "KEY=VALUE", "override a key of every measurement's job, such as chip=fitted.json", true},
          json_flag()};
}

std::vector<driver::Measurement> measurements_of(const Arguments& arguments) {
  std::vector<driver::Measurement> rows =
      arguments.operands.empty() ? driver::shipped_measurements() : driver::read_measurements(arguments.operands[0]);
  if (const std::optional<std::string> wanted = arguments.value("chip")) {
    const auto is_named = [&](const driver::Measurement& row) { return row.job.chip.figures.name == *wanted; };
    const std::string name = std::ranges::any_of(rows, is_named) ? *wanted : driver::shipped_chip(*wanted).figures.name;
    std::erase_if(rows, [&](const driver::Measurement& row) { return row.job.chip.figures.name != name; });
    if (rows.empty())
      refuse("there is no measurement of {}; without --chip, `tpusim validate` lists the chips that have some", name);
  }
  for (driver::Measurement& row : rows) apply_assignments(row.job, arguments.values("set"));
  return rows;
}

void append_score_headings(std::vector<std::string>& cells) {
  cells.insert(cells.end(), {"median", "p90", "rank", "regret", "worst"});
}

void append_scores(std::vector<std::string>& cells, const driver::Json& scores) {
  const auto share = [&](const char* key) {
    return scores.at(key).is_null() ? "-" : fmt::format("{:.1f}%", 100 * scores.at(key).get<double>());
  };
  const driver::Json& rank = scores.at("rank_correlation");
  cells.insert(cells.end(), {share("median_error"), share("p90_error"),
                             rank.is_null() ? "-" : fmt::format("{:.2f}", rank.get<double>()), share("mean_regret"),
                             share("worst_regret")});
}

}  // namespace tpusim::cli
