// Which instructions of each region the simulator has to carry out. Their time is the region's, whether it does or not.
#pragma once

#include <span>
#include <vector>

#include "isa/analysis/regions.hpp"
#include "isa/program.hpp"

namespace tpusim::sim {

// Positions in the code, in order. Without values, a tile instruction matters only if it may fault or reaches SMEM.
std::vector<std::vector<int>> list_work(const Stage& stage, std::span<const Region> regions, bool with_values);

// Of a load or store.
inline const View& view_of_access(const Instruction& instruction) {
  return std::get<View>(instruction.operands[has_result(instruction.opcode) ? 1 : 0]);
}

}  // namespace tpusim::sim
