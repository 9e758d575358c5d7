#include "cli/text/accuracy.hpp"

#include <fmt/core.h>

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "cli/text/settings.hpp"
#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"

namespace tpusim::cli {
namespace {

using Cells = std::vector<std::string>;

Cells with_score_headings(Cells cells) {
  cells.insert(cells.end(), {"median", "p90", "rank", "regret", "worst"});
  return cells;
}

Cells with_scores(Cells cells, const accuracy::Scores& scores) {
  const auto share = [](std::optional<double> value) { return value ? fmt::format("{:.1f}%", 100 * *value) : "-"; };
  cells.insert(cells.end(), {share(scores.median_error), share(scores.p90_error),
                             scores.rank_correlation ? fmt::format("{:.2f}", *scores.rank_correlation) : "-",
                             share(scores.mean_regret), share(scores.worst_regret)});
  return cells;
}

std::string measured_rows_text(const std::vector<accuracy::ValidatedRow>& rows) {
  if (rows.empty()) return "";
  Table table("lrrrr");
  std::map<std::string, int> sizes;
  for (const accuracy::ValidatedRow& row : rows) ++sizes[row.sweep];
  std::string heading;
  for (const accuracy::ValidatedRow& row : rows) {
    const bool is_single = sizes[row.sweep] == 1;
    const std::string title = is_single ? "Single rows" : row.sweep;
    if (std::exchange(heading, title) != title)
      table.add_heading({title, "measured", "predicted", "error", "roofline"});
    table.add({is_single ? row.sweep : settings_text(row.tiling), format_time(row.measured), format_time(row.predicted),
               fmt::format("{:+.1f}%", 100 * row.error()), format_time(row.roofline)});
  }
  return table.text() + "\n";
}

std::string scores_text(const accuracy::Validation& validation) {
  Table table("lrrrrrrrrrrrr");
  const auto add = [&](const std::string& name, const accuracy::ScoredRows& group) {
    Cells cells = with_scores({name, std::to_string(group.simulated.rows)}, group.simulated);
    cells.emplace_back();
    table.add(with_scores(cells, group.roofline));
  };
  const auto begin = [&](const std::string& title) {
    Cells cells = with_score_headings({title, "rows"});
    cells.emplace_back("roofline:");
    table.add_heading(with_score_headings(cells));
  };
  begin("By kernel");
  for (const accuracy::ScoredRows& group : validation.groups) add(group.chip + " " + group.kernel, group);
  begin("By chip");
  for (const accuracy::ScoredRows& chip : validation.chips) add(chip.chip, chip);
  add("all", validation.all);
  return table.text();
}

}  // namespace

std::string validation_text(const accuracy::Validation& validation) {
  return measured_rows_text(validation.rows) + scores_text(validation) +
         "\nmedian and p90 are errors in time. Within each sweep of three tilings or more, rank is Spearman's "
         "correlation,\n"
         "and regret is how much slower the predicted winner really was than the best: the mean, then the worst.\n";
}

std::string calibration_text(const accuracy::Calibration& calibration) {
  Table figures("lrrl");
  figures.add_heading({"Figure", "before", "after", "plausible"});
  for (const accuracy::Unknown& unknown : calibration.fitted) {
    const ChipFigure& figure = chip_figure(unknown.key);
    figures.add({std::string(unknown.key), fmt::format("{:g}", figure.get(calibration.original)),
                 fmt::format("{:g}", figure.get(calibration.chip.figures)),
                 fmt::format("{:g} to {:g}", unknown.low, unknown.high)});
  }
  Table scores("lrrrrr");
  scores.add_heading(with_score_headings({fmt::format("On {} measurements", calibration.after.rows)}));
  scores.add(with_scores({"before"}, calibration.before));
  scores.add(with_scores({"after"}, calibration.after));
  if (calibration.left_out) scores.add(with_scores({"sweeps left out of the fit"}, *calibration.left_out));
  return figures.text() + "\n" + scores.text();
}

}  // namespace tpusim::cli
