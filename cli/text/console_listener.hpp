// What a run shows while it goes: the kernel's prints and warnings, and its progress.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "isa/program.hpp"
#include "sim/events.hpp"

namespace tpusim::cli {

// Progress appears on standard error, if that is a terminal, once the run has taken half a second.
class ConsoleListener final : public sim::Listener {
 public:
  // With `keeps_stdout_clean`, prints go to standard error.
  ConsoleListener(const Program& program, bool keeps_stdout_clean);
  ConsoleListener(const ConsoleListener&) = delete;
  ConsoleListener& operator=(const ConsoleListener&) = delete;
  ~ConsoleListener() override { erase_progress(); }

  void erase_progress();

  void stage_began(int stage, Cycles now) override;
  void stage_ended(int stage, int last_core, Cycles now) override;
  void step_began(int core, std::span<const int32_t> indices, Cycles now) override;
  void printed(const std::string& line) override;
  void warned(const Warning& warning) override;

 private:
  using Clock = std::chrono::steady_clock;

  void show_progress(const std::string& line);

  const Program& program_;
  bool keeps_stdout_clean_;
  bool has_terminal_;
  bool is_shown_ = false;
  const Stage* stage_ = nullptr;
  int64_t steps_ = 0;
  Clock::time_point stage_start_;
  Clock::time_point next_update_ = Clock::now() + std::chrono::milliseconds(500);
};

}  // namespace tpusim::cli
