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

void SimulationProgress::step_began(int /*core*/, std::span<const int32_t> /*indices*/, Cycles /*now*/) {
  if (std::exchange(is_in_step_, true)) phase_->advance();
}

// A step may hold a long loop, during which the time shown should still move.
void SimulationProgress::region_ran(int /*core*/, int /*region*/, const sim::RegionTiming& /*timing*/,
                                    Cycles /*start*/) {
  constexpr int64_t regions_between_signs = 64;
  if (++regions_ % regions_between_signs == 0) phase_->advance(0);
}

}  // namespace tpusim::driver
