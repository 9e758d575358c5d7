// Decides which axes of a grid Pallas may treat as parallel.
//
// The simulator runs a parallel axis in order, and gives each core one stretch of it. Pallas promises neither. So a
// grid whose steps build on each other keeps its order, and gets an axis of its own for the cores.
#pragma once

#include "compiler/ir.hpp"
#include "exporter/findings.hpp"

namespace tpusim::exporter {

// Also replaces `s_core`. Afterwards the parallel axes come first, and if `has_first_step` the only one is the cores'.
void share_among_cores(compiler::ir::StageCode& code, int64_t cores, bool has_first_step, Findings& findings);

}  // namespace tpusim::exporter
