// A region is straight-line code: the unit that a TPU's compiler schedules as a whole.
#pragma once

#include <vector>

#include "isa/program.hpp"

namespace tpusim {

struct Region {
  int first = 0;
  int end = 0;
};

// A region ends after a branch or a wait, and before a label or a `step`.
std::vector<Region> find_regions(const Stage& stage);

}  // namespace tpusim
