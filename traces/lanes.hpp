// Slices on one track have to nest, so work that overlaps is spread over several lanes.
#pragma once

#include <algorithm>
#include <vector>

#include "isa/chip.hpp"

namespace tpusim::traces {

class Lanes {
 public:
  // Takes the first lane that is free from `start` on.
  int place(Cycles start, Cycles end) {
    auto lane = std::ranges::find_if(ends_, [&](Cycles taken_until) { return taken_until <= start; });
    if (lane == ends_.end()) lane = ends_.insert(lane, 0);
    *lane = end;
    return static_cast<int>(lane - ends_.begin());
  }

 private:
  std::vector<Cycles> ends_;
};

}  // namespace tpusim::traces
