// The passes that turn a stage's intermediate form into its instructions. passes.cpp lists them in order.
#pragma once

#include <span>
#include <string_view>

#include "compiler/ir.hpp"
#include "isa/chip.hpp"

namespace tpusim::compiler {

struct PassContext {
  const Program& program;
  const Chip& chip;
};

struct Pass {
  std::string_view name;
  void (*run)(ir::StageCode&, const PassContext&);
};

std::span<const Pass> passes();

// Turns the grid into a loop and its blocks into DMAs and waits.
void build_pipeline(ir::StageCode& code, const PassContext& context);
// Replaces short branches of scalar code and DMAs by guards, so that they do not end a region.
void predicate_branches(ir::StageCode& code, const PassContext& context);
// Replaces a floor division or modulo of a tile by a power of two with a shift or a mask.
void shift_for_powers_of_two(ir::StageCode& code, const PassContext& context);
void share_common_values(ir::StageCode& code, const PassContext& context);
void remove_dead_code(ir::StageCode& code, const PassContext& context);
// Turns branches and loops into jumps, and numbers the registers densely.
void linearize(ir::StageCode& code, const PassContext& context);

// The part of `block` that the scalars `wanted` depend on, without any of its effects.
ir::Block backward_slice(const Stage& stage, ir::Block block, std::span<const Operand> wanted);

}  // namespace tpusim::compiler
