// Gives each grid step a budget of instructions, and finds the loop that overdraws it.
#pragma once

#include <cstdint>
#include <optional>

#include "isa/program.hpp"

namespace tpusim::sim {

class RunawayChecker {
 public:
  void reset(const Stage& stage, int chips, int64_t budget);

  void began_step();
  // Whether the grid has that many more steps, and one after them.
  [[nodiscard]] bool has_room_for(int64_t steps) const { return steps_left_ > static_cast<double>(steps); }
  // Steps that are known to keep to their budget.
  void passed(int64_t steps) { steps_left_ -= static_cast<double>(steps); }
  void ran(int instructions) { spent_ += instructions; }
  // A DMA takes the host as long as many scalar instructions do.
  void started_dma() { spent_ += dma_cost; }
  // A signal, a remote copy or a read of a semaphore. Every chip runs the same loop, and the checker logs them all.
  void exchanged() { spent_ += exchange_cost_; }
  // Call it when the branch at `position` goes back. Returns the branch of the loop that has run away, if one has.
  std::optional<int> looped(int position);

 private:
  static constexpr int dma_cost = 32;

  int64_t budget_ = 0;
  int exchange_cost_ = 0;
  int64_t spent_ = 0;
  double steps_left_ = 0;
  int outermost_ = 0;
};

// Whether some loop could run away: one that repeats without beginning a grid step.
bool has_inner_loop(const Program& program);

}  // namespace tpusim::sim
