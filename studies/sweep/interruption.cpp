#include "studies/sweep/interruption.hpp"

#include <atomic>
#include <chrono>

namespace tpusim::sweep {
namespace {

constexpr std::array interrupting_signals{SIGINT, SIGTERM};

volatile std::sig_atomic_t noted_signal = 0;
std::atomic<std::chrono::steady_clock::time_point> noted_at;

void note_signal(int signal) {
  const auto now = std::chrono::steady_clock::now();
  if (noted_signal == 0) {
    noted_signal = signal;
    noted_at = now;
  } else if (now - noted_at.load() > std::chrono::seconds(1)) {  // `timeout` sends its one signal twice
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

InterruptionGuard::InterruptionGuard() {
  struct sigaction noting {};
  noting.sa_handler = note_signal;
  noting.sa_flags = SA_RESTART;
  for (size_t index = 0; index < previous_.size(); ++index) {
    sigaction(interrupting_signals[index], nullptr, &previous_[index]);
    // A shell's background job starts with SIGINT ignored, and must keep it so.
    if (previous_[index].sa_handler != SIG_IGN) sigaction(interrupting_signals[index], &noting, nullptr);
  }
}

InterruptionGuard::~InterruptionGuard() {
  for (size_t index = 0; index < previous_.size(); ++index)
    sigaction(interrupting_signals[index], &previous_[index], nullptr);
  if (is_interrupted()) std::raise(noted_signal);
}

bool is_interrupted() { return noted_signal != 0; }

}  // namespace tpusim::sweep
