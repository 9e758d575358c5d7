// How long work tells whoever waits for it how far it has come.
//
//   Phase phase(progress, "Verifying", rows, "--no-verify skips this");
//   for (...) phase.advance();
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>

namespace tpusim {

struct PhaseState {
  std::string activity;
  std::string quicker_way;  // "" if there is none
  int64_t total = 0;        // in any unit; 0 if unknown
  int64_t done = 0;
  bool has_ended = false;
};

// Is told when a phase begins, advances and ends. It may be empty. Phases follow each other, and do not nest.
using Progress = std::function<void(const PhaseState&)>;

// Puts `prefix` before each activity.
Progress prefixed(std::string prefix, Progress progress);

// One part of the work, which begins when this is made and ends when it is destroyed.
class Phase {
 public:
  Phase(Progress progress, std::string activity, int64_t total = 0, std::string quicker_way = "");
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase();

  // May be called from several threads. It takes a lock, so keep it out of innermost loops.
  void advance(int64_t amount = 1);

 private:
  Progress progress_;
  PhaseState state_;
  std::mutex mutex_;
};

}  // namespace tpusim
