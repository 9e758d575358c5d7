#include "cli/text/console_listener.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "cli/text/terminal.hpp"

namespace tpusim::cli {

ConsoleListener::ConsoleListener(const Program& program, bool keeps_stdout_clean)
    : program_(program), keeps_stdout_clean_(keeps_stdout_clean), has_terminal_(isatty(STDERR_FILENO) != 0) {}

void ConsoleListener::erase_progress() {
  if (is_shown_) std::fputs("\r\x1b[K", stderr);
  is_shown_ = false;
}

void ConsoleListener::show_progress(const std::string& line) {
  std::fputs(fmt::format("\r{}\x1b[K", printable(line)).c_str(), stderr);
  is_shown_ = true;
}

void ConsoleListener::stage_began(int stage, Cycles /*now*/) {
  stage_ = &program_.stages[stage];
  steps_ = 0;
  stage_start_ = Clock::now();
}

void ConsoleListener::stage_ended(int /*stage*/, int /*last_core*/, Cycles /*now*/) {
  if (is_shown_ && stage_ == &program_.stages.back()) show_progress("Checking the outputs...");
}

void ConsoleListener::step_began(int /*core*/, std::span<const int32_t> /*indices*/, Cycles /*now*/) {
  ++steps_;
  if (!has_terminal_ || Clock::now() < next_update_) return;
  next_update_ = Clock::now() + std::chrono::milliseconds(100);

  double all_steps = 1;
  for (const GridAxis& axis : stage_->grid) all_steps *= static_cast<double>(axis.extent);
  if (all_steps < static_cast<double>(steps_)) {
    show_progress(fmt::format("{}: grid step {}", stage_->name, format_count(steps_)));
    return;
  }
  const double done = static_cast<double>(steps_) / all_steps;
  const std::chrono::duration<double> spent = Clock::now() - stage_start_;
  show_progress(fmt::format("{} {} {:.0f}%, {:.0f} s left", stage_->name, format_bar(done), 100 * done,
                            spent.count() * (1 - done) / done));
}

void ConsoleListener::printed(const std::string& line) {
  erase_progress();
  std::fputs((printable(line) + "\n").c_str(), keeps_stdout_clean_ ? stderr : stdout);
}

void ConsoleListener::warned(const Warning& warning) {
  erase_progress();
  print_problem("warning", warning.text());
}

}  // namespace tpusim::cli
