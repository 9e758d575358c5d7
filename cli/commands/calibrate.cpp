#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/arguments/measurements.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/accuracy.hpp"
#include "cli/text/terminal.hpp"
#include "studies/accuracy/calibration.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tpusim::cli {
namespace {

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
  const accuracy::Calibration calibration = calibrate(measurements_of(arguments), options);
  print(arguments.has("json") ? write_json(to_json(calibration)) : calibration_text(calibration));
  if (output) {
    output->write(write_json(to_chip_file(calibration.chip)));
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
