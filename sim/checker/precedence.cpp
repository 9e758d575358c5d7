#include "sim/checker/precedence.hpp"

#include <numeric>

namespace tpusim::sim {

Precedence::Precedence(const ExchangeLog& log, int witness)
    : log_(log),
      witness_(witness),
      earliest_(log.cores().size(), {0}),
      awaited_at_(log.cores().size()),
      in_tally_(log.tallies().size()),
      in_stream_(log.streams().size()),
      arrived_(log.streams().size()),
      woken_(log.cores().size()) {
  std::iota(woken_.begin(), woken_.end(), 0);
  do {
    let_others_run();
  } while (advance(witness));
}

void Precedence::let_others_run() {
  while (!woken_.empty()) {
    const int core = woken_.back();
    woken_.pop_back();
    while (core != witness_ && advance(core)) {
    }
  }
}

bool Precedence::advance(int core) {
  const std::vector<ExchangeLog::Step>& steps = log_.cores()[core].steps;
  if (steps_taken(core) == std::ssize(steps)) return false;
  const ExchangeLog::Step& step = steps[steps_taken(core)];
  if (step.takes()) {
    if (in_tally_[step.tally] < step.total) return false;
    if (core == witness_) note_arrivals(step);
  } else {
    in_tally_[step.tally] += step.amount;
    in_stream_[step.stream] = step.total;
    if (const int owner = log_.tallies()[step.tally].counter.core; owner != core) woken_.push_back(owner);
  }
  earliest_[core].push_back(steps_taken(witness_) + (core == witness_ ? 1 : 0));
  return true;
}

// If more could have come than the wait needs, then that much of each stream's tail may still be on its way.
void Precedence::note_arrivals(const ExchangeLog::Step& wait) {
  const int64_t surplus = in_tally_[wait.tally] - wait.total;
  for (const int number : log_.tallies()[wait.tally].streams) {
    const ExchangeLog::Stream& stream = log_.streams()[number];
    const std::vector<ExchangeLog::Step>& steps = log_.cores()[stream.core].steps;
    for (size_t& next = arrived_[number]; next < stream.steps.size(); ++next) {
      const int step = stream.steps[next];
      if (steps[step].total > in_stream_[number] - surplus) break;
      awaited_at_[stream.core].resize(steps.size(), never);
      awaited_at_[stream.core][step] = steps_taken(witness_);
    }
  }
}

}  // namespace tpusim::sim
