// Looks for trouble in a kernel that the simulator could run all the same.
#pragma once

#include <deque>

#include "compiler/ir.hpp"
#include "isa/chip.hpp"
#include "isa/program.hpp"

namespace tpusim::compiler {

// Steps that share an output block must follow each other on one core, which a parallel axis does not promise. It looks
// at the stages before the pipeline pass.
void check_parallel_axes(const Program& program, const std::deque<ir::StageCode>& stages, FoldedWarnings& warnings);

// The rules by which Mosaic, the TPU's compiler, refuses a kernel. docs/checker.md lists them with their sources.
void check_mosaic_rules(const Program& program, const Stage& stage, const Chip& chip, FoldedWarnings& warnings);

// A tensor that is updated in place through blocks, none of which is ever stored to. For any other output, the checker
// finds this as the kernel runs.
void check_aliased_outputs(const Program& program, FoldedWarnings& warnings);

}  // namespace tpusim::compiler
