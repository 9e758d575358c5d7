// Runs a compiled job and verifies it. May be called any number of times in a process, from one thread.
//
//   const CompiledJob compiled = compile_job(load_job("job.json"));
//   const Result result = run(compiled, {.simulation = {.timing_only = true}});
//   const Report report = make_report(compiled, result);  // driver/report/report.hpp
#pragma once

#include <optional>
#include <vector>

#include "driver/job/compiled_job.hpp"
#include "driver/verify/verification.hpp"
#include "sim/simulate.hpp"
#include "support/progress.hpp"
#include "traces/counters.hpp"

namespace tpusim::driver {

struct RunOptions {
  sim::Options simulation;
  bool verify = true;
  // If set, the result's outputs come from the job's plain inputs, even if verifying then takes a second run.
  bool keeps_outputs = false;
  bool suggest_tiling = true;  // whether a VMEM overflow starts a search for a tiling that fits
  std::vector<sim::Listener*> listeners;
  Progress progress;
  int threads = 0;  // for the values; 0 for wanted_threads(). No result depends on it.
};

struct Result {
  Cycles cycles = 0;
  bool timing_only = false;
  traces::Counters counters;
  Tensors outputs;                           // empty after a timing-only run
  std::optional<Verification> verification;  // empty when nothing was compared
};

// compile_job(), shown as a phase.
CompiledJob compile_to_run(const Job& job, const Progress& progress);

// Throws an Error of any kind. Outputs that differ from those expected are a result, not an error.
Result run(const CompiledJob& compiled, const RunOptions& options = {});

}  // namespace tpusim::driver
