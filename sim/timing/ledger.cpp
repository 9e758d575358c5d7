#include "sim/timing/ledger.hpp"

#include <algorithm>
#include <cmath>

namespace tpusim::sim {

void Ledger::settle(RegionTiming& timing, Cause idle_cause) const {
  constexpr std::array<Cause, resource_count> cause_of{Cause::mxu, Cause::vpu,       Cause::eup,
                                                       Cause::xlu, Cause::vmem,      Cause::vmem,
                                                       Cause::vpu, Cause::dma_issue, Cause::scalar};
  int instruction = 0;
  const auto attribute = [&](Cause cause, Cycles cycles) {
    timing.causes[static_cast<size_t>(cause)] += cycles;
    timing.instructions[instruction].causes[static_cast<size_t>(cause)] += cycles;
  };
  for (size_t index = 0; static_cast<Cycles>(index) * stretch_cycles < timing.length; ++index) {
    Cycles left = std::min(stretch_cycles, timing.length - static_cast<Cycles>(index) * stretch_cycles);
    if (index < stretches_.size()) {
      const auto& uses = stretches_[index];
      const auto* busiest = std::ranges::max_element(uses, {}, &Use::cycles);
      const Cycles busy = std::min<Cycles>(left, std::lround(busiest->cycles));
      if (busiest->cycles > 0) instruction = busiest->instruction;
      attribute(cause_of[busiest - uses.begin()], busy);
      left -= busy;
    }
    attribute(idle_cause, left);
  }
}

}  // namespace tpusim::sim
