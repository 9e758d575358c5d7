// What a stage's DMAs may do to each tensor, as far as its code shows.
#pragma once

#include <vector>

#include "isa/program.hpp"

namespace tpusim::sim {

struct TensorUse {
  bool is_read = false;
  bool is_written = false;
  bool is_written_by_hand = false;  // other than as the pipeline's blocks
};

// By tensor.
std::vector<TensorUse> find_tensor_uses(const Program& program, const Stage& stage);

}  // namespace tpusim::sim
