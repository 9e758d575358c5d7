// The report of a run. docs/report.md defines its fields, report_json.hpp writes and reads it, and verdict.hpp words
// it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "driver/report/figures.hpp"
#include "driver/report/slice_figures.hpp"
#include "driver/report/source_lines.hpp"
#include "driver/report/trust.hpp"
#include "driver/run/run.hpp"
#include "support/json.hpp"

namespace tpusim::driver {

struct StageReport : Figures {
  std::string name;
  int cores = 1;
  std::vector<std::pair<std::string, int64_t>> grid;  // each axis's name and extent
  Cycles start_cycle = 0;
};

// In the order that the kernel declares them.
using OrderedSettings = std::vector<std::pair<std::string, Setting>>;

// Not a Job, since the files that a saved report's job names may be gone.
struct ReportedJob {
  std::shared_ptr<const Json> document;  // as a job file has it
  OrderedSettings shape;
  OrderedSettings params;
  OrderedSettings tiling;
  bool can_verify = false;
};

struct SettingGroup {
  std::string_view name;
  OrderedSettings ReportedJob::*settings;
};

inline constexpr std::array setting_groups{SettingGroup{"shape", &ReportedJob::shape},
                                           SettingGroup{"params", &ReportedJob::params},
                                           SettingGroup{"tiling", &ReportedJob::tiling}};

struct Report : Figures {
  std::string version;
  std::string kernel;
  ReportedJob job;
  bool timing_only = false;
  ChipDescription chip;
  int64_t useful_flops = 0;
  std::optional<SliceFigures> slice;  // empty on one chip
  std::vector<StageReport> stages;
  std::vector<LineCycles> lines;
  Trust trust;
  std::vector<std::string> warnings;
  std::vector<Warning> warning_details;  // empty in a report that was read back
  std::optional<Verification> verification;

  [[nodiscard]] double useful_share_of_peak() const;
  [[nodiscard]] bool is_wrong() const { return verification && !verification->passed; }
};

Report make_report(const CompiledJob& compiled, const Result& result);

// Compiles, runs and reports.
Report report_of(const Job& job, const RunOptions& options = {});

}  // namespace tpusim::driver
