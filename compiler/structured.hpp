// A kernel as it is before the passes: with its grids, blocks, branches and loops, and the names of its values.
#pragma once

#include <deque>

#include "compiler/ir.hpp"
#include "compiler/request.hpp"

namespace tpusim::compiler {

struct StructuredProgram {
  Program program;  // without stages
  std::deque<ir::StageCode> stages;
};

// It makes none of the checks that compile() makes after lowering.
StructuredProgram lower_structured(const Request& request);

}  // namespace tpusim::compiler
