#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/arguments/measurements.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/scores.hpp"
#include "cli/text/table.hpp"
#include "cli/text/terminal.hpp"
#include "studies/accuracy/calibration.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tpusim::cli {
namespace {

Json calibration_json(const accuracy::Calibration& calibration, const Chip& original) {
  Json figures = Json::array();
  for (const accuracy::Unknown& unknown : calibration.fitted) {
    const ChipFigure& figure = chip_figure(unknown.key);
    figures.push_back({{"key", unknown.key},
                       {"before", figure.get(original)},
                       {"after", figure.get(calibration.chip.figures)},
                       {"low", unknown.low},
                       {"high", unknown.high}});
  }
  return {{"format", 1},
          {"figures", figures},
          {"before", to_json(calibration.before)},
          {"after", to_json(calibration.after)},
          {"left_out", calibration.left_out ? to_json(*calibration.left_out) : Json()},
          {"chip", to_chip_file(calibration.chip)}};
}

std::string calibration_text(const Json& document) {
  Table figures("lrrl");
  figures.add_heading({"Figure", "before", "after", "plausible"});
  for (const Json& figure : document.at("figures")) {
    const auto number = [&](const char* key) { return fmt::format("{:g}", figure.at(key).get<double>()); };
    figures.add({figure.at("key"), number("before"), number("after"), number("low") + " to " + number("high")});
  }
  Table scores("lrrrrr");
  std::vector<std::string> cells{fmt::format("On {} measurements", document.at("after").at("rows").dump())};
  append_score_headings(cells);
  scores.add_heading(cells);
  for (const auto& [key, label] :
       {std::pair("before", "before"), {"after", "after"}, {"left_out", "sweeps left out of the fit"}}) {
    if (document.at(key).is_null()) continue;
    cells = {label};
    append_scores(cells, document.at(key));
    scores.add(cells);
  }
  return figures.text() + "\n" + scores.text();
}

int run_calibration(const Arguments& arguments) {
  constexpr int64_t most_folds = 100;
  accuracy::CalibrationOptions options{.figures = arguments.values("figure")};
  if (const std::optional<std::string> given = arguments.value("folds")) {
    const int64_t folds = as_integer(*given, "--folds");
    if (folds < 0 || folds == 1 || folds > most_folds)
      refuse("--folds is {}; give 0 for none, or 2 to {}", folds, most_folds);
    options.folds = static_cast<int>(folds);
  }
  options.on_progress = [](const std::string& doing) { fmt::print(stderr, "{}\n", doing); };

  // Opened first: a fit can take minutes, and must not be lost to a mistyped path.
  std::optional<OutputFile> output;
  if (const std::optional<std::string> file = arguments.value("output")) output.emplace(*file);
  const std::vector<accuracy::Measurement> measurements = measurements_of(arguments);
  const Json document = calibration_json(calibrate(measurements, options), measurements.front().job.chip.figures);
  print(arguments.has("json") ? write_json(document) : calibration_text(document));
  if (output) {
    output->write(write_json(document.at("chip")));
    output->commit();
  }
  return 0;
}

}  // namespace

Command calibrate_command() {
  std::vector<Flag> flags{
      output_flag("write the refitted chip file"),
      {"figure", "KEY", "fit this figure, in place of those that the chip marks as fitted", true},
      {"folds", "N", "leave each sweep out of one of N further fits, to score them blind (3; 0 for none)"}};
  std::ranges::copy(measurement_flags(), std::back_inserter(flags));
  return {.name = "calibrate",
          .operands = {"[FILE]"},
          .summary = "Refit a chip's fitted figures to measurements.",
          .details =
              "FILE is as for `validate`. A fit takes at most 12 figures, and four measurements for each.\n"
              "The same file gives the same chip. A figure that the rows hardly depend on keeps its value.",
          .flags = flags,
          .examples = {"--chip v5p -o my_v5p.json"},
          .run = run_calibration};
}

}  // namespace tpusim::cli
