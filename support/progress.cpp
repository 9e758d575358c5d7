#include "support/progress.hpp"

#include <utility>

namespace tpusim {

Progress prefixed(std::string prefix, Progress progress) {
  if (!progress) return {};
  return [prefix = std::move(prefix), progress = std::move(progress)](PhaseState phase) {
    phase.activity.insert(0, prefix);
    progress(phase);
  };
}

Phase::Phase(Progress progress, std::string activity, int64_t total, std::string quicker_way)
    : progress_(std::move(progress)), state_{std::move(activity), std::move(quicker_way), total} {
  if (progress_) progress_(state_);
}

Phase::~Phase() {
  state_.has_ended = true;
  if (progress_) progress_(state_);
}

void Phase::advance(int64_t amount) {
  if (!progress_) return;
  const std::scoped_lock lock(mutex_);
  state_.done += amount;
  progress_(state_);
}

}  // namespace tpusim
