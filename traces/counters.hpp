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

using sim::Traffic;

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
  int64_t repeated_steps = 0;  // that the simulator replayed, which makes no difference to the rest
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

  [[nodiscard]] bool follows_details() const override { return false; }
  void stage_began(int stage, Cycles now) override;
  void stage_ended(int index, int last_core, Cycles now) override;
  void counted(int core, const sim::Tally& tally, std::span<const sim::RegionTiming> timings) override;
  void link_used(const sim::Send& send, const sim::LinkUse& use) override;
  void send_finished(const sim::Send& send) override;
  void warned(const Warning& warning) override;

 private:
  // Adds its work to the stage's, and returns its own cycles.
  sim::CyclesByCause count_core(int core);
  void charge_instructions(const sim::Tally& tally);

  const Program& program_;
  Counters counters_;
  const Stage* stage_ = nullptr;
  std::vector<sim::Tally> cores_;
  std::span<const sim::RegionTiming> timings_;
};

}  // namespace tpusim::traces
