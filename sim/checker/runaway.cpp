#include "sim/checker/runaway.hpp"

#include <algorithm>
#include <cmath>

namespace tpusim::sim {

void RunawayChecker::reset(const Stage& stage, int chips, int64_t budget) {
  *this = {};
  budget_ = budget;
  exchange_cost_ = std::max(dma_cost, 8 * chips);
  steps_left_ = 1;
  for (const GridAxis& axis : stage.grid) steps_left_ *= axis.extent > 0 ? static_cast<double>(axis.extent) : HUGE_VAL;
}

void RunawayChecker::began_step() {
  // Assembly can begin more steps than its grid has. Those get no budget of their own.
  if (--steps_left_ < 0) return;
  spent_ = 0;
  outermost_ = 0;
}

// Of the loops that are still turning in the second half of the budget, the outermost is the one that never ends.
std::optional<int> RunawayChecker::looped(int position) {
  if (spent_ > budget_ / 2) outermost_ = std::max(outermost_, position);
  return spent_ > budget_ ? std::optional(outermost_) : std::nullopt;
}

bool has_inner_loop(const Program& program) {
  for (const Stage& stage : program.stages) {
    int last_step = -1;
    for (int position = 0; position < std::ssize(stage.code); ++position) {
      const Instruction& instruction = stage.code[position];
      if (instruction.opcode == Opcode::step) last_step = position;
      if (info(instruction.opcode).cost != Cost::branch) continue;
      const int target = stage.labels[std::get<Label>(instruction.operands.back()).id].position;
      if (target <= position && target > last_step) return true;
    }
  }
  return false;
}

}  // namespace tpusim::sim
