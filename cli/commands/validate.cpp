#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "cli/arguments/measurements.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/scores.hpp"
#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "studies/accuracy/validation.hpp"

namespace tpusim::cli {
namespace {

std::string rows_text(const Json& rows) {
  Table table("lrrrr");
  std::map<std::string, int> sizes;
  for (const Json& row : rows) ++sizes[row.at("sweep").get<std::string>()];
  std::string heading;
  for (const Json& row : rows) {
    const std::string sweep = row.at("sweep");
    const bool is_single = sizes[sweep] == 1;
    const std::string title = is_single ? "Single rows" : printable(sweep);
    if (std::exchange(heading, title) != title)
      table.add_heading({title, "measured", "predicted", "error", "roofline"});
    std::string tiling;
    for (const auto& [key, value] : row.at("tiling").items())
      tiling += fmt::format("{}={} ", printable(key), value.dump());
    table.add({is_single ? sweep : tiling, format_time(row.at("measured_us")), format_time(row.at("predicted_us")),
               fmt::format("{:+.1f}%", 100 * row.at("error").get<double>()), format_time(row.at("roofline_us"))});
  }
  return table.text() + "\n";
}

std::string summary_text(const Json& document) {
  Table table("lrrrrrrrrrrrr");
  const auto add = [&](const std::string& name, const Json& scores) {
    std::vector<std::string> cells{printable(name), scores.at("rows").dump()};
    append_scores(cells, scores);
    cells.emplace_back();
    append_scores(cells, scores.at("roofline"));
    table.add(cells);
  };
  const auto begin = [&](const std::string& title) {
    std::vector<std::string> cells{title, "rows"};
    append_score_headings(cells);
    cells.emplace_back("roofline:");
    append_score_headings(cells);
    table.add_heading(cells);
  };
  begin("By kernel");
  for (const Json& group : document.at("groups"))
    add(group.at("chip").get<std::string>() + " " + group.at("kernel").get<std::string>(), group);
  begin("By chip");
  for (const Json& chip : document.at("chips")) add(chip.at("chip"), chip);
  add("all", document.at("all"));
  return table.text() +
         "\nmedian and p90 are errors in time. Within each sweep of three tilings or more, rank is Spearman's "
         "correlation,\n"
         "and regret is how much slower the predicted winner really was than the best: the mean, then the worst.\n";
}

int show_validation(const Arguments& arguments) {
  Json document = accuracy::validate_measurements(measurements_of(arguments));
  if (arguments.has("summary")) document.erase("rows");
  if (arguments.has("json")) {
    print(write_json(document));
  } else {
    print((document.contains("rows") ? rows_text(document.at("rows")) : "") + summary_text(document));
  }
  return 0;
}

}  // namespace

Command validate_command() {
  std::vector<Flag> flags = measurement_flags();
  flags.insert(flags.begin(), {"summary", "", "leave out the single rows"});
  return {
      .name = "validate",
      .operands = {"[FILE]"},
      .summary = "Compare predicted times with those measured on real chips.",
      .details =
          "Without FILE it uses the published measurements that ship with tpusim. FILE has one of your own to a line:\n"
          R"({"job": {...}, "measured_us": 12.5, "sweep": "a name for rows that differ only in tiling"})",
      .flags = flags,
      .examples = {"--chip v5e --summary"},
      .run = show_validation};
}

}  // namespace tpusim::cli
