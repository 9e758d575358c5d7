// The static schedule of one region, as it is built. Each unit's rules expand an instruction into vreg operations, in
// program order. An operation takes its unit's first free slot once its operands are ready, even if that is a gap
// before earlier operations. But a compiler looks only so far: nothing starts before the horizon, which trails the
// latest start by about a window of operations. It is a moving average, as a hard edge made time jump with tile size.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <vector>

#include "isa/analysis/liveness.hpp"
#include "isa/analysis/regions.hpp"
#include "isa/program.hpp"
#include "sim/timing/array_calendar.hpp"
#include "sim/timing/ledger.hpp"
#include "sim/timing/ready_times.hpp"
#include "sim/timing/slot_table.hpp"

namespace tpusim::sim {

struct StoreRecord {
  const View* view = nullptr;
  ReadyTimes done;
};

struct BufferState {
  std::vector<StoreRecord> stores;  // the latest last
  Cycles last_access = 0;
};

class Schedule {
 public:
  Schedule(const Chip& chip_figures, const Stage& scheduled, std::span<const Lifetime> lifetimes, Region region);

  const Chip& chip;
  const Stage& stage;
  std::vector<ArrayCalendar> arrays;
  std::map<int, BufferState> buffers;
  Cycles next_dma = 0;

  // Instructions come in program order.
  void begin(int instruction);
  RegionTiming finish();
  [[nodiscard]] RegionTiming& totals() { return timing_; }

  // When the current instruction's scalar operands are ready.
  [[nodiscard]] Cycles scalars_ready() const { return scalars_ready_; }
  // When everything so far has ended.
  [[nodiscard]] Cycles end() const { return timing_.length; }
  void write(ScalarRegister scalar, Cycles ready) { scalars_[scalar.id] = ready; }

  // Reloads a large tile that was spilled. A literal or scalar is ready at once.
  const ReadyTimes& read(const Operand& operand);
  // Sets the current instruction's result, and spills it if it is large and must be kept.
  void write(ReadyTimes ready);

  // The earliest that the window lets the next vreg operation start.
  [[nodiscard]] Cycles admit(Cycles ready) const {
    return std::max({ready, scalars_ready_, static_cast<Cycles>(horizon_)});
  }
  // Reserves a slot for a vreg operation, and returns its cycle.
  Cycles issue(Resource resource, Cycles ready) {
    SlotTable& table = tables_[static_cast<size_t>(resource)];
    const Cycles start = table.take(admit(ready));
    count(resource, start, table.period());
    return start;
  }
  // The same for a rotation or transpose. A slot of the XLUs is one reduction long, and these take several.
  Cycles move_across_lanes(Cycles ready);
  // For an operation on a unit that keeps its own time.
  void count(Resource resource, Cycles start, double cycles) {
    latest_start_ = std::max(latest_start_, start);
    horizon_ += (static_cast<double>(latest_start_) - horizon_) * catching_up_;
    note(resource, start, cycles);
  }
  // Each returns when its result can be used.
  Cycles alu(Cycles ready, int64_t operations = 1) {
    for (; operations > 0; --operations) ready = issue(Resource::alu, ready) + chip.vpu.latency_cycles;
    return ready;
  }
  Cycles pop(Cycles ready) { return issue(Resource::pop, ready) + 1; }
  Cycles load_vreg(Cycles ready);
  Cycles store_vreg(Cycles ready);

  // The scalar side runs ahead of the vector side, so it is outside the window.
  Cycles issue_scalar(Cycles ready);
  // Takes the whole scalar unit for `cycles`, and returns when that ends.
  Cycles hold_scalar_unit(Resource purpose, Cycles ready, Cycles cycles);
  // Makes the current instruction last at least from one cycle to another.
  void cover(Cycles from, Cycles to) {
    first_cycle_ = std::min(first_cycle_, from);
    last_cycle_ = std::max(last_cycle_, to);
    timing_.length = std::max(timing_.length, to);
  }

 private:
  struct Held {
    ReadyTimes ready;
    int chain = -1;  // in which it was last in registers
  };

  void note(Resource resource, Cycles start, double cycles) {
    ledger_.charge(resource, start, cycles, current_ - region_.first);
    work_[static_cast<size_t>(resource)] += cycles;
    cover(start, start + 1);
  }
  void end_instruction();
  [[nodiscard]] bool is_large(const Type& type) const { return 2 * vreg_count(type) > chip.vpu.registers; }

  std::span<const Lifetime> lifetimes_;
  Region region_;
  RegionTiming timing_;
  Ledger ledger_;
  std::array<SlotTable, resource_count> tables_;
  std::array<double, resource_count> work_{};

  double catching_up_;  // one over the window
  double horizon_ = 0;
  Cycles latest_start_ = 0;

  std::map<int, Cycles> scalars_;
  std::map<int, Held> tiles_;
  ReadyTimes always_ready_{Shape()};
  int chain_ = 0;

  int current_ = -1;
  Cycles scalars_ready_ = 0;
  Cycles first_cycle_ = 0;
  Cycles last_cycle_ = 0;
};

}  // namespace tpusim::sim
