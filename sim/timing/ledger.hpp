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
    if (resource == Resource::dma) add_work(dma_work_, instruction, cycles);
    if (resource == Resource::scalar) add_work(scalar_work_, instruction, cycles);
  }

  // In each short stretch, the busiest resource gets as many cycles as it worked. The rest are `idle_cause`.
  // Dozens of scalar instructions fit in a stretch, so their cycles are shared out by their work in the region.
  void settle(RegionTiming& timing, Cause idle_cause) const;

 private:
  static constexpr Cycles stretch_cycles = 32;

  struct Use {
    float cycles = 0;
    int instruction = 0;
  };
  struct Work {
    int instruction = 0;
    double cycles = 0;
  };

  static void add_work(std::vector<Work>& works, int instruction, double cycles) {
    if (works.empty() || works.back().instruction != instruction) works.push_back({instruction});
    works.back().cycles += cycles;
  }
  static void share_out(RegionTiming& timing, Cause cause, const std::vector<Work>& works);

  std::vector<std::array<Use, resource_count>> stretches_;
  std::vector<Work> dma_work_;
  std::vector<Work> scalar_work_;
};

}  // namespace tpusim::sim
