// Words a deadlock: the model has fallen quiet, and some cores still wait.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "sim/state/moment.hpp"
#include "sim/state/place.hpp"

namespace tpusim::sim {

struct StuckCore {
  Moment at;
  Place semaphore;
  int64_t wanted = 0;
  int64_t held = 0;
};

// `stuck` is not empty. The other cores have ended.
std::string describe_deadlock(const Program& program, const Stage& stage, std::span<const StuckCore> stuck);

}  // namespace tpusim::sim
