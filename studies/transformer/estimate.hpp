// The time and memory of one step of a model.
#pragma once

#include <optional>
#include <vector>

#include "studies/transformer/memory.hpp"
#include "studies/transformer/schedule.hpp"
#include "support/progress.hpp"

namespace tpusim::transformer {

struct Estimate {
  Layout layout;
  Memory memory;
  bool fits = false;  // if not, it has no placement or schedule
  Placement placement;
  Schedule schedule;
};

// One for each layout that the job allows, the fastest first. Throws ErrorKind::does_not_fit if none fits.
std::vector<Estimate> estimate(const ModelJob& job, const Progress& progress = {});

}  // namespace tpusim::transformer
