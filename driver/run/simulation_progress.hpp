// Tells how far a simulation has come, by the grid steps of each stage.
#pragma once

#include <cstdint>
#include <optional>

#include "isa/program.hpp"
#include "sim/events.hpp"
#include "support/progress.hpp"

namespace tpusim::driver {

class SimulationProgress final : public sim::Listener {
 public:
  // The first stage's phase begins at once, so that it covers the simulator's set-up. `program` must outlive this.
  SimulationProgress(const Program& program, bool timing_only, Progress progress);

  [[nodiscard]] bool follows_details() const override { return false; }
  void stage_began(int stage, Cycles now) override;
  void stage_ended(int stage, int last_core, Cycles now) override;
  void advanced(int64_t steps) override;

 private:
  void begin(int stage);

  const Program& program_;
  bool timing_only_;
  Progress progress_;
  std::optional<Phase> phase_;
  bool is_in_step_ = false;
};

}  // namespace tpusim::driver
