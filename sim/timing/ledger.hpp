// Records how busy each unit is through a region, and from that gives every cycle a cause and an instruction.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "sim/events.hpp"
#include "sim/timing/graph.hpp"

namespace tpusim::sim {

// It writes to a RegionTiming, which must outlive it. Instructions are named by their positions in the stage.
class Ledger {
 public:
  explicit Ledger(RegionTiming& timing) : timing_(timing), works_(timing.instructions.size()) {}

  // `cycles` is how long the work would hold the whole resource.
  void charge(Resource resource, Cycles when, double cycles, int instruction) {
    const int index = instruction - timing_.first_instruction;
    stretch_at(when).uses[static_cast<size_t>(resource)].add(cycles, index);
    works_[index][static_cast<size_t>(resource)] += cycles;
  }
  // Puts off all that comes after `when`, for the sake of a spill.
  void stall(Cycles when, double cycles, int instruction) {
    stretch_at(when).stall.add(cycles, instruction - timing_.first_instruction);
  }
  // Makes an instruction last at least from one cycle to another.
  void cover(int instruction, Cycles from, Cycles to) {
    InstructionTiming& timed = timing_.instructions[instruction - timing_.first_instruction];
    timed.start = timed.end == 0 ? from : std::min(timed.start, from);
    timed.end = std::max(timed.end, to);
    timing_.length = std::max(timing_.length, to);
  }

  // In each short stretch, the busiest resource gets as many cycles as it worked. The rest are latency, or in a region
  // without vector work the scalar unit's.
  void settle(const Chip& chip);

 private:
  static constexpr Cycles stretch_cycles = 32;

  struct Use {
    float cycles = 0;
    int instruction = 0;  // the last

    void add(double more, int by) {
      cycles += static_cast<float>(more);
      instruction = by;
    }
  };
  struct Stretch {
    std::array<Use, resource_count> uses;
    Use stall;
  };

  Stretch& stretch_at(Cycles when) {
    const auto index = static_cast<size_t>(when / stretch_cycles);
    if (index >= stretches_.size()) stretches_.resize(2 * index + 1);
    return stretches_[index];
  }
  [[nodiscard]] double work(Resource resource) const;
  void attribute(Cause cause, Cycles cycles, int instruction);
  void find_causes();
  void insert_stalls();
  void share_out(Cause cause, Resource resource);

  RegionTiming& timing_;
  std::vector<Stretch> stretches_;
  std::vector<std::array<double, resource_count>> works_;  // by instruction
};

}  // namespace tpusim::sim
