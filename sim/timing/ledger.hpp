// Records how busy each unit is through a region, and from that gives every cycle a cause and an instruction.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sim/events.hpp"

namespace tpusim::sim {

// What an operation can occupy.
enum class Resource : uint8_t { mxu, alu, eup, xlu, load, store, pop, dma, scalar };
constexpr size_t resource_count = 9;

class Ledger {
 public:
  // `cycles` is how long the work would hold the whole resource.
  void charge(Resource resource, Cycles when, double cycles, int instruction) {
    const auto index = static_cast<size_t>(when) / stretch_cycles;
    if (index >= stretches_.size()) stretches_.resize(2 * index + 1);
    Use& use = stretches_[index][static_cast<size_t>(resource)];
    use.cycles += static_cast<float>(cycles);
    use.instruction = instruction;
  }

  // In each short stretch, the busiest resource gets as many cycles as it worked. The rest are `idle_cause`.
  void settle(RegionTiming& timing, Cause idle_cause) const;

 private:
  static constexpr Cycles stretch_cycles = 32;

  struct Use {
    float cycles = 0;
    int instruction = 0;
  };
  std::vector<std::array<Use, resource_count>> stretches_;
};

}  // namespace tpusim::sim
