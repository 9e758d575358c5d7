#include "cli/arguments/measurements.hpp"

#include <algorithm>
#include <set>

#include "cli/text/terminal.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::cli {
namespace {

void warn_of_unused_keys(const std::vector<accuracy::Measurement>& rows) {
  std::set<std::string> unused;
  for (const accuracy::Measurement& row : rows) unused.insert(row.unused_keys.begin(), row.unused_keys.end());
  if (unused.empty()) return;
  print_problem("warning", fmt::format("not used: {}. Name a job's key in full, as in tiling.block_q",
                                       join(std::vector(unused.begin(), unused.end()))));
}

}  // namespace

std::vector<Flag> measurement_flags() {
  return {{"chip", "NAME", "use only this chip's measurements"},
          {"set", "KEY=VALUE", "override a key of every measurement's job, such as chip=fitted.json", true},
          json_flag()};
}

std::vector<accuracy::Measurement> measurements_of(const Arguments& arguments) {
  std::vector<accuracy::Measurement> rows = arguments.operands.empty()
                                                ? accuracy::shipped_measurements()
                                                : accuracy::read_measurements(arguments.operands[0]);
  warn_of_unused_keys(rows);
  if (const std::optional<std::string> wanted = arguments.value("chip")) {
    const auto is_named = [&](const accuracy::Measurement& row) { return row.job.chip.figures.name == *wanted; };
    const std::string name = std::ranges::any_of(rows, is_named) ? *wanted : driver::shipped_chip(*wanted).figures.name;
    std::erase_if(rows, [&](const accuracy::Measurement& row) { return row.job.chip.figures.name != name; });
    if (rows.empty())
      refuse("there is no measurement of {}; without --chip, `tpusim validate` lists the chips that have some", name);
  }
  for (accuracy::Measurement& row : rows) apply_assignments(row.job, arguments.values("set"));
  return rows;
}

}  // namespace tpusim::cli
