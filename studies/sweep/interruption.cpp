#include "studies/sweep/interruption.hpp"

namespace tpusim::sweep {
namespace {

constexpr std::array interrupting_signals{SIGINT, SIGTERM};

volatile std::sig_atomic_t noted_signal = 0;

}  // namespace

InterruptionGuard::InterruptionGuard() {
  struct sigaction noting {};
  noting.sa_handler = [](int signal) { noted_signal = signal; };
  noting.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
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
