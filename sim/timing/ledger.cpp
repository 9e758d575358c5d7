#include "sim/timing/ledger.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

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
  share_out(timing, Cause::dma_issue, dma_work_);
  share_out(timing, Cause::scalar, scalar_work_);
}

void Ledger::share_out(RegionTiming& timing, Cause cause, const std::vector<Work>& works) {
  if (works.empty()) return;
  const auto index = static_cast<size_t>(cause);
  double total = 0;
  for (const Work& work : works) total += work.cycles;
  for (InstructionTiming& instruction : timing.instructions) instruction.causes[index] = 0;
  // Rounding the running sum keeps the whole exact.
  double so_far = 0;
  Cycles given = 0;
  for (const Work& work : works) {
    so_far += work.cycles;
    const Cycles due = std::lround(static_cast<double>(timing.causes[index]) * so_far / total);
    timing.instructions[work.instruction].causes[index] += due - std::exchange(given, due);
  }
}

}  // namespace tpusim::sim
