// The totals behind a report: cycles by cause, unit use and traffic, for each stage.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "isa/program.hpp"
#include "sim/events.hpp"

namespace tpusim::traces {

struct Traffic {
  int64_t read_bytes = 0;
  int64_t write_bytes = 0;

  [[nodiscard]] int64_t moved_bytes() const { return read_bytes + write_bytes; }
  Traffic& operator+=(const Traffic& other);
};

// Of a product's right operand, which a matrix unit holds.
struct WeightShape {
  int64_t depth = 0;
  int64_t width = 0;

  auto operator<=>(const WeightShape&) const = default;
};

// Of one stage, or of a whole run, on all chips.
struct Totals {
  Cycles cycles = 0;
  int64_t grid_steps = 0;
  int64_t flops = 0;
  std::map<WeightShape, int64_t> product_rows;   // how many rows met weights of each shape
  sim::CyclesByCause causes{};                   // on the core that finished last; they sum to `cycles`
  std::array<double, unit_names.size()> busy{};  // by Unit, summed over the cores
  int64_t hbm_transfers = 0;
  std::vector<Traffic> hbm;  // for each of Program::tensors
  Traffic vmem;

  Totals& operator+=(const Totals& other);
};

struct StageCounters : Totals {
  Cycles start = 0;
  std::vector<sim::CyclesByCause> instructions;  // `causes`, for each instruction of the stage
};

// Over all stages.
struct ChipCounters {
  sim::CyclesByCause causes{};  // on whichever of its cores finished each stage last
  int64_t flops = 0;
  Traffic hbm;
  int64_t sent_bytes = 0;  // to other chips
  int64_t received_bytes = 0;
};

struct LinkCounters {
  int64_t bytes = 0;
  Cycles busy = 0;
};

struct Counters {
  std::vector<StageCounters> stages;
  std::vector<ChipCounters> chips;
  std::map<std::pair<int, int>, LinkCounters> links;  // by the chips that each leads from and to
  std::vector<Warning> warnings;

  [[nodiscard]] Totals total() const;
};

class CounterListener final : public sim::Listener {
 public:
  // `program` must outlive the listener.
  explicit CounterListener(const Program& program)
      : program_(program), counters_{.chips = std::vector<ChipCounters>(program.chips())} {}
  [[nodiscard]] Counters take() { return std::move(counters_); }

  void stage_began(int stage, Cycles now) override;
  void stage_ended(int index, int last_core, Cycles now) override;
  void step_began(int core, std::span<const int32_t> indices, Cycles now) override;
  void region_ran(int core, int region, const sim::RegionTiming& timing, Cycles start) override;
  void transfer_finished(const sim::Transfer& transfer) override;
  void link_used(const sim::Send& send, const sim::LinkUse& use) override;
  void send_finished(const sim::Send& send) override;
  void waited(int core, const sim::Wait& wait, Cycles from, Cycles to) override;
  void warned(const Warning& warning) override;

 private:
  // A region's timing is the same each time it runs, so only its runs are counted, and multiplied out when the stage
  // ends.
  struct RegionRuns {
    const sim::RegionTiming* timing = nullptr;
    int64_t runs = 0;
  };
  struct Waits {
    Cycles for_dmas = 0;
    Cycles for_chips = 0;
  };
  struct Core {
    std::vector<RegionRuns> regions;
    std::vector<Waits> waits;  // by instruction
  };

  // Adds its work to the stage's, and returns its own cycles.
  sim::CyclesByCause count_core(int core);
  void charge_instructions(const Core& core);

  const Program& program_;
  Counters counters_;
  const Stage* stage_ = nullptr;
  std::vector<Core> cores_;
};

}  // namespace tpusim::traces
