// The report of a run. docs/report.md gives its fields.
#pragma once

#include "driver/run/run.hpp"
#include "support/json.hpp"

namespace tpusim::driver {

Json make_report(const CompiledJob& compiled, const Result& result);

// Compiles, runs and reports.
Json report_of(const Job& job, const RunOptions& options = {});

}  // namespace tpusim::driver
