#include "isa/analysis/operands_in_vmem.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace tpusim {

void place_operands(Program& program, const std::vector<int>& computed, const std::vector<int>& given,
                    const Chip& chip) {
  constexpr double mebibyte = 1 << 20;
  const auto small = static_cast<int64_t>(chip.vmem.operand_mib * mebibyte);
  std::set<std::pair<int64_t, int>> by_size;
  const auto admit = [&](const std::vector<int>& tensors, int64_t largest) {
    for (const int index : tensors) {
      const HbmTensor& tensor = program.tensors[index];
      if (tensor.has_fill() && !tensor.is_output() && tensor.shard().bytes() <= largest)
        by_size.emplace(tensor.shard().bytes(), index);
    }
  };
  admit(computed, 2 * small);
  if (!computed.empty()) admit(given, std::max(small, by_size.empty() ? 0 : by_size.rbegin()->first));

  int64_t room = chip.vmem_bytes() - static_cast<int64_t>(chip.vmem.scoped_limit_mib * mebibyte);
  for (const auto& [bytes, index] : by_size) {
    room -= bytes;
    program.tensors[index].in_vmem = room >= 0;
  }
}

}  // namespace tpusim
