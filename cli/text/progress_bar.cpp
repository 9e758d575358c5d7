#include "cli/text/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "cli/text/terminal.hpp"

namespace tpusim::cli {
namespace {

std::string extent_text(const PhaseState& phase, std::chrono::duration<double> spent) {
  if (spent < std::chrono::milliseconds(500)) return "...";
  if (phase.done == 0 || phase.done > phase.total) return fmt::format(", {:.0f} s so far", spent.count());
  const double share = static_cast<double>(phase.done) / static_cast<double>(phase.total);
  const double left = spent.count() * (1 - share) / share;
  return fmt::format(" {} {:.0f}%, {} left", format_bar(share), 100 * share,
                     left < 100 ? fmt::format("{:.0f} s", left) : fmt::format("{:.0f} min", left / 60));
}

}  // namespace

Progress ProgressBar::progress() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return [this](const PhaseState& phase) { show(phase); };
}

void ProgressBar::show(const PhaseState& phase) {
  const Clock::time_point now = Clock::now();
  if (!std::exchange(has_phase_, !phase.has_ended)) start_ = next_update_ = now;
  if (phase.has_ended) return erase();
  if (now < next_update_) return;
  next_update_ = now + std::chrono::milliseconds(100);

  std::string line = phase.activity + extent_text(phase, now - start_);
  if (!phase.quicker_way.empty()) line += fmt::format(" ({})", phase.quicker_way);
  // Wrapping is off while the line is written, since a line that wrapped could not be erased.
  std::fputs(fmt::format("\r\x1b[K\x1b[?7l{}\x1b[?7h", printable(line)).c_str(), stderr);
  is_shown_ = true;
}

void ProgressBar::erase() {
  if (is_shown_) std::fputs("\r\x1b[K", stderr);
  is_shown_ = false;
}

}  // namespace tpusim::cli
