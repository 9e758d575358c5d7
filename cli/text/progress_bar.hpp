// One line that shows what is being done, how long the rest will take, and the quicker way.
#pragma once

#include <chrono>

#include "support/progress.hpp"

namespace tpusim::cli {

// Appears on standard error, if that is a terminal, and goes when its phase ends.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  // The callback that drives the bar, or an empty one without a terminal. The bar must outlive it.
  Progress progress();
  // Makes way for other output, until the phase next advances.
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  void show(const PhaseState& phase);

  bool is_shown_ = false;
  bool has_phase_ = false;
  Clock::time_point start_;
  Clock::time_point next_update_;
};

}  // namespace tpusim::cli
