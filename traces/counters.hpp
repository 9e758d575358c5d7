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

// Of one stage, or of a whole run.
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

struct Counters {
  std::vector<StageCounters> stages;
  std::vector<Warning> warnings;

  [[nodiscard]] Totals total() const;
};

class CounterListener final : public sim::Listener {
 public:
  // `program` must outlive the listener.
  explicit CounterListener(const Program& program) : program_(program) {}
  [[nodiscard]] Counters take() { return std::move(counters_); }

  void stage_began(int stage, Cycles now) override;
  void stage_ended(int index, int last_core, Cycles now) override;
  void step_began(int core, std::span<const int32_t> indices, Cycles now) override;
  void region_ran(int core, int region, const sim::RegionTiming& timing, Cycles start) override;
  void transfer_finished(const sim::Transfer& transfer) override;
  void waited(int core, int instruction, int64_t transfer, Cycles from, Cycles to) override;
  void warned(const Warning& warning) override;

 private:
  // A region's timing is the same each time it runs, so only its runs are counted, and multiplied out when the stage
  // ends.
  struct RegionRuns {
    const sim::RegionTiming* timing = nullptr;
    std::array<int64_t, max_cores> runs{};
  };

  const Program& program_;
  Counters counters_;
  std::vector<RegionRuns> regions_;
  std::array<std::vector<Cycles>, max_cores> waits_;  // by instruction
};

}  // namespace tpusim::traces
