// What must come before what in every possible timing, as seen from one core: the witness.
//
// Only its own core takes from a semaphore, so no step can ever disable another. Holding the witness still and letting
// the other cores go as far as they can therefore shows exactly what does not depend on its next step. Doing so at each
// of its steps in turn takes one pass over the log.
#pragma once

#include <limits>
#include <vector>

#include "sim/checker/exchange_log.hpp"

namespace tpusim::sim {

class Precedence {
 public:
  static constexpr int never = std::numeric_limits<int>::max();

  // The log must outlive it.
  Precedence(const ExchangeLog& log, int witness);

  // How many steps the witness must have taken before `core` can have taken `steps` of its own.
  [[nodiscard]] int earliest(int core, int steps) const {
    return steps < std::ssize(earliest_[core]) ? earliest_[core][steps] : never;
  }
  // Of a step that adds to one of the witness's semaphores: the first of its waits that cannot end without it.
  [[nodiscard]] int awaited_at(int core, int step) const {
    return step < std::ssize(awaited_at_[core]) ? awaited_at_[core][step] : never;
  }

 private:
  [[nodiscard]] int steps_taken(int core) const { return static_cast<int>(earliest_[core].size()) - 1; }
  // Returns false if the core has ended, or must wait.
  bool advance(int core);
  void let_others_run();
  void note_arrivals(const ExchangeLog::Step& wait);

  const ExchangeLog& log_;
  int witness_;
  std::vector<std::vector<int>> earliest_;    // by core, then by its number of steps
  std::vector<std::vector<int>> awaited_at_;  // by core, then by step
  std::vector<int64_t> in_tally_;             // all that has been added so far
  std::vector<int64_t> in_stream_;
  std::vector<size_t> arrived_;  // by stream: how many of its steps the witness has certainly waited for
  std::vector<int> woken_;       // cores that may be able to go on
};

}  // namespace tpusim::sim
