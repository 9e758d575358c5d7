// What the model tells its listeners. Nothing here needs SystemC.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/chip.hpp"
#include "isa/opcode.hpp"
#include "isa/type.hpp"
#include "isa/warning.hpp"

namespace tpusim::sim {

// Cores are numbered through the whole mesh, with `max_cores` numbers for each chip.
constexpr int core_number(int chip, int core_in_chip) { return chip * max_cores + core_in_chip; }
constexpr int chip_of(int core) { return core / max_cores; }
constexpr int within_chip(int core) { return core % max_cores; }

// Every cycle of a core has one cause: the busiest unit, or what the core waited for.
enum class Cause : uint8_t { mxu, vpu, eup, xlu, vmem, latency, scalar, dma_issue, dma_wait, chip_wait };
constexpr std::array<std::string_view, 10> cause_names{"mxu",     "vpu",    "eup",       "xlu",      "vmem",
                                                       "latency", "scalar", "dma_issue", "dma_wait", "chip_wait"};
using CyclesByCause = std::array<Cycles, cause_names.size()>;

inline Cycles total_cycles(const CyclesByCause& causes) {
  return std::accumulate(causes.begin(), causes.end(), Cycles{0});
}

// Cycles count from the start of the region. Instructions of one unit may overlap each other.
struct InstructionTiming {
  Cycles start = 0;
  Cycles end = 0;          // equal to `start` for an instruction that costs nothing
  CyclesByCause causes{};  // the region's cycles that are charged to this instruction
  int64_t spilled_vregs = 0;
};

// The schedule of one run of straight-line code, the same each time it runs.
struct RegionTiming {
  int first_instruction = 0;
  std::vector<InstructionTiming> instructions;
  Cycles length = 0;
  CyclesByCause causes{};                        // sums to `length`
  std::array<double, unit_names.size()> busy{};  // by Unit: the cycles its work would take with all its slots full
  int64_t flops = 0;                             // of products, without padding
  int64_t vmem_read_bytes = 0;                   // by loads and reloads of spills
  int64_t vmem_write_bytes = 0;
};

// The part of a tensor or buffer that a DMA touches, on the axes of its view's `whole` type.
struct Box {
  int rank = 0;
  std::array<int32_t, max_rank> start{};
  std::array<int32_t, max_rank> size{};

  bool operator==(const Box&) const = default;
};

struct Transfer {
  int64_t id = 0;  // from 1, in order of issue
  int core = 0;
  int instruction = 0;    // its operands name the source and the destination
  int tensor = -1;        // into Program::tensors; -1 for a copy within the core
  bool is_write = false;  // to HBM
  bool uses_vmem = true;  // else SMEM
  Box box;                // of the HBM tensor
  int64_t bytes = 0;
  Cycles issued = 0;
  Cycles first_byte = 0;  // after start-up and queueing
  Cycles finished = 0;
};

// A remote DMA. Each end of it that is in HBM is a Transfer as well.
struct Send {
  int64_t id = 0;  // numbered along with the transfers
  int core = 0;
  int target_core = 0;
  int instruction = 0;
  int64_t bytes = 0;
  Cycles issued = 0;
  Cycles finished = 0;  // when all of it is in the target's memory
};

// One link's part in a Send.
struct LinkUse {
  int from_chip = 0;
  int to_chip = 0;
  Cycles start = 0;
  Cycles end = 0;
};

// What a core blocked for.
struct Wait {
  int instruction = 0;
  Cause cause = Cause::dma_wait;
  int64_t transfer = 0;     // the Transfer or Send that ended it; 0 for a signal
  int other_core = 0;       // that ended a `chip_wait`
  bool is_endless = false;  // nothing ended it, and the run has failed
};

struct Traffic {
  int64_t read_bytes = 0;
  int64_t write_bytes = 0;

  [[nodiscard]] int64_t moved_bytes() const { return read_bytes + write_bytes; }
  Traffic& operator+=(const Traffic& other) {
    read_bytes += other.read_bytes;
    write_bytes += other.write_bytes;
    return *this;
  }
};

// One core's performance counters, over a stage.
struct Tally {
  struct Waits {
    Cycles for_dmas = 0;
    Cycles for_chips = 0;
  };

  int64_t steps = 0;
  int64_t repeated_steps = 0;        // of those, how many were replayed
  std::vector<int64_t> region_runs;  // by region
  std::vector<Waits> waits;          // by instruction
  int64_t hbm_transfers = 0;
  std::vector<Traffic> hbm;  // by tensor
  Traffic vmem;              // by DMAs

  void count(const Transfer& transfer) {
    const bool uses_hbm = transfer.tensor >= 0;
    if (uses_hbm) {
      (transfer.is_write ? hbm[transfer.tensor].write_bytes : hbm[transfer.tensor].read_bytes) += transfer.bytes;
      ++hbm_transfers;
    }
    if (!transfer.uses_vmem) return;
    if (transfer.is_write || !uses_hbm) vmem.read_bytes += transfer.bytes;
    if (!transfer.is_write) vmem.write_bytes += transfer.bytes;
  }
};

// Times are cycles from the start of the run. One core's steps, regions and waits arrive in order and do not overlap.
class Listener {
 public:
  virtual ~Listener() = default;

  // Whether it hears of each step, region, transfer and wait. A run is much faster if no listener does.
  [[nodiscard]] virtual bool follows_details() const { return true; }

  // Comes just before stage_began().
  virtual void vmem_allocated(int64_t /*buffer_bytes*/, int64_t /*spill_bytes*/, Cycles /*now*/) {}
  virtual void stage_began(int /*stage*/, Cycles /*now*/) {}
  // Comes often enough to show progress: this many more grid steps have begun, which may be none.
  virtual void advanced(int64_t /*steps*/) {}
  // Comes for each core that ran, just before stage_ended(). `timings` is by region, and stays valid until then.
  virtual void counted(int /*core*/, const Tally& /*tally*/, std::span<const RegionTiming> /*timings*/) {}
  // `last_core` finished last, so its regions and waits account for every cycle of the stage.
  virtual void stage_ended(int /*stage*/, int /*last_core*/, Cycles /*now*/) {}
  // Comes before the region that holds the `step` instruction.
  virtual void step_began(int /*core*/, std::span<const int32_t> /*indices*/, Cycles /*now*/) {}
  // `region` numbers the stage's regions densely. `timing` stays valid until stage_ended() returns.
  virtual void region_ran(int /*core*/, int /*region*/, const RegionTiming& /*timing*/, Cycles /*start*/) {}
  // `first_byte` and `finished` are not known yet.
  virtual void transfer_issued(const Transfer& /*transfer*/) {}
  virtual void transfer_finished(const Transfer& /*transfer*/) {}
  // The send's `finished` is not known yet.
  virtual void link_used(const Send& /*send*/, const LinkUse& /*use*/) {}
  virtual void send_finished(const Send& /*send*/) {}
  // Only for a wait that blocked; it comes after the transfer that ended it has finished.
  virtual void waited(int /*core*/, const Wait& /*wait*/, Cycles /*from*/, Cycles /*to*/) {}
  virtual void printed(const std::string& /*line*/) {}
  // The checker's warnings come when the run has ended or faulted, as those of one kind are folded into one.
  virtual void warned(const Warning& /*warning*/) {}
};

}  // namespace tpusim::sim
