#include "sim/timing/ledger.hpp"

#include <cmath>
#include <utility>

namespace tpusim::sim {

void Ledger::settle(const Chip& chip) {
  stretch_at(timing_.length);
  find_causes();
  share_out(Cause::dma_issue, Resource::dma);
  share_out(Cause::scalar, Resource::scalar);
  insert_stalls();

  const double vmem_slots = work(Resource::load) * chip.vmem.load_slots + work(Resource::store) * chip.vmem.store_slots;
  timing_.busy = {work(Resource::scalar) + work(Resource::dma),
                  work(Resource::dma),
                  vmem_slots / (chip.vmem.load_slots + chip.vmem.store_slots),
                  work(Resource::alu) * chip.vpu.slot_efficiency,
                  work(Resource::eup),
                  work(Resource::xlu),
                  work(Resource::mxu)};
  for (double& busy : timing_.busy) busy = std::min(busy, static_cast<double>(timing_.length));
}

double Ledger::work(Resource resource) const {
  double cycles = 0;
  for (const auto& works : works_) cycles += works[static_cast<size_t>(resource)];
  return cycles;
}

void Ledger::attribute(Cause cause, Cycles cycles, int instruction) {
  timing_.causes[static_cast<size_t>(cause)] += cycles;
  timing_.instructions[instruction].causes[static_cast<size_t>(cause)] += cycles;
}

void Ledger::find_causes() {
  constexpr std::array<Cause, resource_count> cause_of{Cause::mxu,    Cause::vpu,    Cause::eup, Cause::xlu,
                                                       Cause::vmem,   Cause::vmem,   Cause::vpu, Cause::dma_issue,
                                                       Cause::scalar, Cause::latency};
  Cause idle_cause = Cause::scalar;
  for (size_t resource = 0; resource < resource_count; ++resource) {
    if (is_vector_work(static_cast<Resource>(resource)) && work(static_cast<Resource>(resource)) > 0)
      idle_cause = Cause::latency;
  }
  int instruction = 0;
  for (Cycles start = 0; start < timing_.length; start += stretch_cycles) {
    const Cycles cycles = std::min(stretch_cycles, timing_.length - start);
    const auto& uses = stretch_at(start).uses;
    const auto* busiest = std::ranges::max_element(uses, {}, &Use::cycles);
    const Cycles busy = std::min<Cycles>(cycles, std::lround(busiest->cycles));
    if (busiest->cycles > 0) instruction = busiest->instruction;
    attribute(cause_of[busiest - uses.begin()], busy, instruction);
    attribute(idle_cause, cycles - busy, instruction);
  }
}

// Dozens of scalar instructions fit in a stretch, so their cycles are shared out by their work in the whole region.
void Ledger::share_out(Cause cause, Resource resource) {
  const double total = work(resource);
  if (total == 0) return;
  const auto index = static_cast<size_t>(cause);
  // Rounding the running sum keeps the whole exact.
  double so_far = 0;
  Cycles given = 0;
  for (size_t i = 0; i < works_.size(); ++i) {
    so_far += works_[i][static_cast<size_t>(resource)];
    const Cycles due = std::lround(static_cast<double>(timing_.causes[index]) * so_far / total);
    timing_.instructions[i].causes[index] = due - std::exchange(given, due);
  }
}

void Ledger::insert_stalls() {
  std::vector<Cycles> before{0};  // each stretch
  double so_far = 0;
  for (const Stretch& stretch : stretches_) {
    so_far += stretch.stall.cycles;
    attribute(Cause::vmem, std::lround(so_far) - before.back(), stretch.stall.instruction);
    before.push_back(std::lround(so_far));
  }
  for (InstructionTiming& timed : timing_.instructions) {
    timed.start += before[timed.start / stretch_cycles];
    timed.end += before[timed.end / stretch_cycles];
  }
  timing_.length += before.back();
}

}  // namespace tpusim::sim
