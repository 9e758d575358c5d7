// Whether a stage's grid steps may be replayed, and where to look for those that repeat.
//
// The grid's axes are split into outer ones, such as the batch and the heads, and inner ones. One pass over the inner
// axes is cut into stretches of steps, and each stretch is likely to take the path that it took in the pass before.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/machine/run.hpp"

namespace tpusim::sim {

struct RepeatPlan {
  int step_region = 0;  // which begins with the `step` instruction
  int outer_axes = 0;
  int64_t inner_steps = 0;
  int64_t stretch_steps = 0;         // a power of two
  std::vector<bool> varies;          // by scalar register: whether it is computed from an outer index
  std::vector<uint8_t> is_followed;  // by instruction: whether it reads or writes such a register
  // By tensor: whether its addresses may differ in a replay. They may if the stage only reads it, so that nothing can
  // race; or only writes blocks to it, so that the log of writes finds every overlap.
  std::vector<bool> may_move;
};

// Empty unless the steps do nothing but compute scalars, read SMEM, and start and await DMAs that carry no values.
std::optional<RepeatPlan> plan_repeats(const Launch& launch);

}  // namespace tpusim::sim
