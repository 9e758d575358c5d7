// One step of a model, as the blocks that each chip runs, one after another.
#pragma once

#include <vector>

#include "studies/transformer/layout.hpp"
#include "studies/transformer/step/block.hpp"

namespace tpusim::transformer {

std::vector<Block> step_of(const ModelJob& job, const Layout& layout);
// The kernels of its blocks, in order.
std::vector<KernelCall> calls_of(const std::vector<Block>& step);

}  // namespace tpusim::transformer
