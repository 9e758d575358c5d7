// Lets a sweep stop at Ctrl-C, and still show and save what it has.
#pragma once

#include <array>
#include <csignal>

namespace tpusim::sweep {

// While one lives, a first SIGINT or SIGTERM is only noted, and one that comes a second later ends the process. When it
// goes, it ends the process by the signal that it noted, as a shell expects.
class InterruptionGuard {
 public:
  InterruptionGuard();
  InterruptionGuard(const InterruptionGuard&) = delete;
  InterruptionGuard& operator=(const InterruptionGuard&) = delete;
  ~InterruptionGuard();

 private:
  std::array<struct sigaction, 2> previous_{};
};

bool is_interrupted();

}  // namespace tpusim::sweep
