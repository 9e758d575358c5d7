// How far a batch of work has come, and how long the rest will take.
#pragma once

#include <chrono>
#include <cstddef>
#include <string_view>

namespace tpusim::cli {

// Appears on standard error, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  // A batch begins with none done. The bar goes when all are.
  void show(std::string_view activity, size_t done, size_t total);

 private:
  using Clock = std::chrono::steady_clock;

  void erase();

  bool is_shown_ = false;
  Clock::time_point start_;
  Clock::time_point next_update_;
};

}  // namespace tpusim::cli
