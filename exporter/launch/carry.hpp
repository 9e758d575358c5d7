// Gets the values of one piece of code to another that runs in a later grid step or launch, where its registers are
// gone.
#pragma once

#include <set>

#include "exporter/launch/accesses.hpp"

namespace tpusim::exporter {

struct Repeatable {
  ir::Block code;
  Keys keys;  // the registers that it computes rightly
};

// The part of `code` that is cheap, and gives the same values whenever it runs. It loads only `steady_tables`.
Repeatable repeatable_part(const Stage& stage, const ir::Block& code, const std::set<int>& steady_tables);

// Returns code that restores the `wanted` registers of `earlier`. It computes them again if it can. Otherwise it loads
// them from new buffers, and `earlier` gains the stores.
ir::Block carry_over(ir::StageCode& code, ir::Block& earlier, const Keys& wanted, const std::set<int>& steady_tables);

}  // namespace tpusim::exporter
