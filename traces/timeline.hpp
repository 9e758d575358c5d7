// The listener that writes a run's timeline as it happens. docs/viewer.md describes the tracks.
#pragma once

#include <array>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isa/program.hpp"
#include "sim/events.hpp"
#include "traces/bandwidth_counter.hpp"
#include "traces/lanes.hpp"
#include "traces/region_slices.hpp"
#include "traces/trace_file.hpp"

namespace tpusim::traces {

// From `first` up to, but not including, `end`.
struct Interval {
  static constexpr int64_t unbounded = std::numeric_limits<int64_t>::max();
  int64_t first = 0;
  int64_t end = unbounded;

  [[nodiscard]] bool overlaps(int64_t from, int64_t to) const { return first < end && from < end && to > first; }
  [[nodiscard]] bool is_whole() const { return first == 0 && end == unbounded; }
};

// The part of a run that is recorded.
struct Window {
  Interval cycles;
  Interval steps;  // each core counts its own, from 0, through all stages
  int64_t max_events = 500'000;
};

// Its arguments must outlive it.
class Timeline : public sim::Listener {
 public:
  Timeline(TraceFile& file, const Program& program, const Chip& chip, const Window& window);

  void vmem_allocated(int64_t buffer_bytes, int64_t spill_bytes, Cycles now) override;
  void stage_began(int stage, Cycles now) override;
  void stage_ended(int stage, int last_core, Cycles now) override;
  void step_began(int core, std::span<const int32_t> indices, Cycles now) override;
  void region_ran(int core, int region, const sim::RegionTiming& timing, Cycles start) override;
  void transfer_issued(const sim::Transfer& transfer) override;
  void transfer_finished(const sim::Transfer& transfer) override;
  void link_used(const sim::Send& send, const sim::LinkUse& use) override;
  void send_finished(const sim::Send& send) override;
  void waited(int core, const sim::Wait& wait, Cycles from, Cycles to) override;
  void warned(const Warning& warning) override { warnings_.push_back(warning.text()); }

  // Ends whatever a fault left open, and marks what the limit of events left out.
  void finish();
  // The cycle at which the trace reached `max_events`, if it did.
  [[nodiscard]] std::optional<Cycles> stopped_at() const { return stopped_at_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] bool is_empty() const { return is_empty_; }

 private:
  // A core's tracks, from top to bottom.
  enum class Kind : uint8_t { steps, causes, mxu, vpu, eup, xlu, vmem, scalar, dma, count };

  struct Step {
    std::vector<int64_t> indices;
    Cycles start = 0;
    Cycles waited = 0;
    int64_t flops = 0;
    Work work = Work::copies;
    bool builds_mask = false;
  };

  struct Core {
    std::array<std::vector<Track>, static_cast<size_t>(Kind::count)> tracks;  // by Kind, then by lane
    Lanes dma_lanes;
    Interval step_window;  // in cycles, as far as they are known yet
    int64_t steps_begun = 0;
    std::optional<Step> step;
    Cycles now = 0;
    bool vmem_is_idle = true;
  };

  struct FinishedTransfer {
    int tensor = -1;
    std::optional<Track> track;  // if it is recorded
    Cycles finished = 0;
  };

  [[nodiscard]] bool records(int core, Cycles from, Cycles to) const;
  Track track(int core, Kind kind, int lane = 0);
  // Returns its lane, if it is recorded.
  template <typename Label>
  std::optional<Track> record_dma(int core, Cycles from, Cycles to, const Label& label);
  void remember(int64_t id, const FinishedTransfer& transfer);
  void add_core(int core);
  void end_step(int core);
  void end_stage(Cycles now);
  void count_vmem_traffic(int core, Cycles at, double read_bytes_per_cycle, double write_bytes_per_cycle);
  [[nodiscard]] std::string transfer_label(const sim::Transfer& transfer) const;

  TraceFile& file_;
  const Program& program_;
  const Chip& chip_;
  Window window_;
  std::optional<Cycles> stopped_at_;
  bool is_empty_ = true;
  bool has_faulted_ = false;
  Track stages_;
  std::vector<BandwidthCounter> bandwidth_;     // by chip
  std::vector<int> core_numbers_;               // of those that the chips have
  std::vector<Core> cores_;                     // by number
  std::map<std::pair<int, int>, Track> links_;  // by the chips that each leads from and to
  const Stage* stage_ = nullptr;
  Cycles stage_start_ = 0;
  Cycles end_ = 0;                  // of the latest stage
  Work stage_work_ = Work::copies;  // a step that stays below it is skipped
  std::vector<std::string> warnings_;
  std::map<int, RegionSlices> regions_;
  std::map<int64_t, FinishedTransfer> recent_transfers_;  // by id, for the waits that they end
};

}  // namespace tpusim::traces
