#include "cli/text/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "cli/text/terminal.hpp"

namespace tpusim::cli {

void ProgressBar::show(std::string_view activity, size_t done, size_t total) {
  const Clock::time_point now = Clock::now();
  if (done == 0) start_ = next_update_ = now;
  if (done == total) return erase();
  if (now < next_update_ || isatty(STDERR_FILENO) == 0) return;
  next_update_ = now + std::chrono::milliseconds(100);

  const double share = static_cast<double>(done) / static_cast<double>(total);
  std::string line = total == 1 ? fmt::format("{}...", activity)
                                : fmt::format("{} {} {} of {}", activity, format_bar(share), done, total);
  if (done > 0) {
    const double left = std::chrono::duration<double>(now - start_).count() * (1 - share) / share;
    line += left < 100 ? fmt::format(", {:.0f} s left", left) : fmt::format(", {:.0f} min left", left / 60);
  }
  std::fputs(fmt::format("\r{}\x1b[K", line).c_str(), stderr);
  is_shown_ = true;
}

void ProgressBar::erase() {
  if (is_shown_) std::fputs("\r\x1b[K", stderr);
  is_shown_ = false;
}

}  // namespace tpusim::cli
