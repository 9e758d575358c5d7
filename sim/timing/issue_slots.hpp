// The reservation tables of all of a core's issue slots.
#pragma once

#include <array>

#include "sim/timing/graph.hpp"
#include "sim/timing/slot_table.hpp"

namespace tpusim::sim {

class IssueSlots {
 public:
  explicit IssueSlots(const Chip& chip) {
    table(Resource::alu) = SlotTable(chip.vpu.slots * chip.vpu.slot_efficiency);
    table(Resource::eup) = SlotTable(1 / chip.eup.cycles_per_vreg);
    table(Resource::xlu) = SlotTable(chip.xlu.count / chip.xlu.reduce_cycles_per_vreg);
    table(Resource::load) = SlotTable(chip.vmem.load_slots);
    table(Resource::store) = SlotTable(chip.vmem.store_slots);
    table(Resource::pop) = SlotTable(chip.vpu.pop_slots);
    table(Resource::scalar) = SlotTable(chip.scalar.slots);
  }

  // Reserves the first free slots from `earliest` on, and returns the cycle of the last. `on_slot` hears of each: its
  // cycle, and for how long it takes the whole resource.
  template <typename OnSlot>
  Cycles take(Resource resource, int32_t slots, Cycles earliest, const OnSlot& on_slot) {
    if (resource == Resource::none || resource == Resource::mxu) return earliest;
    SlotTable& slots_of = table(resource == Resource::dma ? Resource::scalar : resource);
    for (; slots > 0; --slots) {
      const Cycles cycle = slots_of.take(earliest);
      on_slot(cycle, slots_of.period());
      if (slots == 1) return cycle;
    }
    return earliest;
  }
  Cycles take(const Operation& operation, Cycles earliest) {
    return take(operation.resource, operation.slots, earliest, [](Cycles, double) {});
  }

 private:
  SlotTable& table(Resource resource) { return tables_[static_cast<size_t>(resource)]; }

  std::array<SlotTable, resource_count> tables_;
};

}  // namespace tpusim::sim
