// The work of the busiest chip in a layer of experts, if each token chooses its experts at random.
#pragma once

#include <cstdint>
#include <vector>

#include "studies/transformer/config/architecture.hpp"

namespace tpusim::transformer {

struct ExpertLoad {
  int64_t rows = 0;     // one for each token and each of its experts on this chip
  int64_t experts = 0;  // that some token chose; the others' weights are not read

  // Even groups could all end where a block of rows does, which real ones hardly ever do, and a block that two groups
  // share is computed twice. So each of these ends one standard deviation early.
  [[nodiscard]] std::vector<int32_t> group_sizes() const;
};

// `tokens` are those of all the `chips` that share out the experts.
ExpertLoad expert_load(const Experts& experts, double tokens, int64_t chips);

}  // namespace tpusim::transformer
