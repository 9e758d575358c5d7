// Tells how far a simulation has come, by the grid steps of each stage.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "isa/program.hpp"
#include "sim/events.hpp"
#include "support/progress.hpp"

namespace tpusim::driver {

class SimulationProgress final : public sim::Listener {
 public:
  // The first stage's phase begins at once, so that it covers the simulator's set-up. `program` must outlive this.
  SimulationProgress(const Program& program, bool timing_only, Progress progress);

  void stage_began(int stage, Cycles now) override;
  void stage_ended(int stage, int last_core, Cycles now) override;
  void step_began(int core, std::span<const int32_t> indices, Cycles now) override;
  void region_ran(int core, int region, const sim::RegionTiming& timing, Cycles start) override;

 private:
  void begin(int stage);

  const Program& program_;
  bool timing_only_;
  Progress progress_;
  std::optional<Phase> phase_;
  bool is_in_step_ = false;
  int64_t regions_ = 0;
};

}  // namespace tpusim::driver
