#include "isa/analysis/regions.hpp"

namespace tpusim {

std::vector<Region> find_regions(const Stage& stage) {
  const int size = static_cast<int>(stage.code.size());
  std::vector<bool> begins(size + 1);
  begins.back() = true;
  for (const LabelDefinition& label : stage.labels) begins[label.position] = true;
  for (int i = 0; i < size; ++i) {
    const Cost cost = info(stage.code[i].opcode).cost;
    if (cost == Cost::step) begins[i] = true;
    if (cost == Cost::branch || cost == Cost::semaphore) begins[i + 1] = true;
  }
  std::vector<Region> regions;
  for (int end = 1; end <= size; ++end) {
    if (begins[end]) regions.push_back({regions.empty() ? 0 : regions.back().end, end});
  }
  return regions;
}

}  // namespace tpusim
