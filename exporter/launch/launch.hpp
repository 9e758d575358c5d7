// A stage in the form of one `pallas_call`: prefetched tables, a grid, blocks, and a body that every step runs.
//
// Pallas has no code before the grid. That code becomes the first step's on each core, or a launch of its own if the
// grid or the blocks depend on it.
#pragma once

#include <vector>

#include "exporter/findings.hpp"
#include "exporter/launch/accesses.hpp"
#include "isa/chip.hpp"

namespace tpusim::exporter {

struct Table {
  int buffer = 0;
  View source;  // in HBM, with constant indices
};

struct Launch {
  // Its `step` is the whole body, and its axes are parallel only where Pallas may reorder them.
  ir::StageCode code;
  std::vector<Table> tables;
  std::vector<bool> is_output;  // by window
  ir::Block index_code;         // computes the extents and the blocks' indices, from the grid's indices and the tables
};

// One launch, or two. It may add temporary tensors to the program.
std::vector<Launch> plan_launches(Program& program, ir::StageCode code, const Chip& chip, Findings& findings);

}  // namespace tpusim::exporter
