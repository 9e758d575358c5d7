#include "driver/run/simulation_progress.hpp"

#include <fmt/core.h>

#include <string>
#include <utility>

namespace tpusim::driver {

SimulationProgress::SimulationProgress(const Program& program, bool timing_only, Progress progress)
    : program_(program), timing_only_(timing_only), progress_(std::move(progress)) {
  if (!program.stages.empty()) begin(0);
}

void SimulationProgress::begin(int stage) {
  int64_t steps = program_.chips();  // 0 if an extent is only known at run time
  for (const GridAxis& axis : program_.stages[stage].grid) {
    if (__builtin_mul_overflow(steps, axis.extent, &steps)) steps = 0;
  }
  std::string activity = "Simulating " + program_.stages[stage].name;
  if (program_.stages.size() > 1) activity += fmt::format(", stage {} of {}", stage + 1, program_.stages.size());
  phase_.emplace(progress_, std::move(activity), steps, timing_only_ ? "" : "--timing-only is much quicker");
  is_in_step_ = false;
}

void SimulationProgress::stage_began(int stage, Cycles /*now*/) {
  if (!phase_) begin(stage);
}

void SimulationProgress::stage_ended(int /*stage*/, int /*last_core*/, Cycles /*now*/) { phase_.reset(); }

// The step that has just begun is not done yet.
void SimulationProgress::advanced(int64_t steps) {
  phase_->advance(steps > 0 && !std::exchange(is_in_step_, true) ? steps - 1 : steps);
}

}  // namespace tpusim::driver
