#include <nlohmann/json.hpp>

#include "cli/arguments/measurements.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/accuracy.hpp"
#include "cli/text/progress_bar.hpp"
#include "cli/text/terminal.hpp"
#include "studies/accuracy/validation.hpp"

namespace tpusim::cli {
namespace {

int show_validation(const Arguments& arguments) {
  ProgressBar bar;
  accuracy::Validation validation = accuracy::validate_measurements(measurements_of(arguments), bar.progress());
  if (arguments.has("summary")) validation.rows.clear();
  print(arguments.has("json") ? write_json(to_json(validation)) : validation_text(validation));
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
