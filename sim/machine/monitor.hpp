// Watches what one core does, and applies the kernel checker to it. It has no effect on values or time.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/checker/contents.hpp"
#include "sim/checker/races.hpp"
#include "sim/checker/runaway.hpp"
#include "sim/checker/smem_writes.hpp"
#include "sim/checker/suspect_scalars.hpp"
#include "sim/machine/run.hpp"
#include "sim/state/copy.hpp"
#include "sim/state/moment.hpp"

namespace tpusim::sim {

// Each call faults if the kernel is wrong. Where another instruction is to blame, it first moves `at` there.
class Monitor {
 public:
  // `at` is the core's own record of where it is, and must outlive the monitor.
  explicit Monitor(Moment& at) : at_(at) {}

  void launch(const Launch& launch);

  // Comes before each instruction, even one that its guard skips.
  void reaches(const Instruction& instruction, std::span<const int32_t> scalars) {
    if (suspects_.any()) follow_scalars(instruction, scalars);
  }
  // A load or store, of a scalar or a tile. Returns false for a place out of bounds that the program may read.
  bool accesses(const Instruction& instruction, const Place& place);
  // A store whose address is not computed, in a run without values.
  void stores_anywhere(const View& view);
  void promises_multiple(const Instruction& promise, int32_t value);
  void computes(const Instruction& instruction) {
    if (run_->options.check) contents_.computed(instruction);
  }
  void starts(const Copy& copy, const Counter& counter);
  // `data` is null if it is still in HBM, or values are not simulated.
  void carries(const Copy& copy, const std::byte* data);
  // `promised` is what the semaphore's copies will bring.
  void waits(const Place& awaited, const Counter& counter, int64_t promised);

  // These faults may depend on what other cores do, so most are found from the launch's log, when the stage has ended.
  void sends(const RemoteCopy& remote, const std::byte* data);
  void signals(const Counter& counter, int64_t amount);
  void takes(const Counter& counter, int64_t amount) {
    if (exchanges_ != nullptr) follow_taking(counter, amount);
  }

  void begins_step() { runaway_.began_step(); }
  void ran(const Region& region) { runaway_.ran(region.end - region.first); }
  void loops();
  void ends();

 private:
  void follow_contents(const Instruction& access, const Place& place);
  void loads_strays(const Instruction& load, const Place& place);
  void follow_scalars(const Instruction& instruction, std::span<const int32_t> scalars);
  [[nodiscard]] std::optional<std::string> find_garbage(const Copy& copy, const std::byte* data);
  void follow_taking(const Counter& counter, int64_t amount);
  [[nodiscard]] OutputChecker& outputs() const { return run_->outputs[chip_of(at_.core)]; }
  void warn_of_unwritten(int position, const Place& place);
  [[noreturn]] void blame_promise(int position, int32_t value);
  // About a place that the instruction at `position` names. The message is worded only if the warning is new.
  template <typename Describe>
  void warn(WarningKind kind, int position, const Place& place, const Describe& describe_problem);

  Moment& at_;
  Run* run_ = nullptr;
  const Stage* stage_ = nullptr;
  const Sharing* sharing_ = nullptr;
  ExchangeLog* exchanges_ = nullptr;
  ContentsChecker contents_;
  SmemWrites smem_;
  SuspectScalars suspects_;
  std::vector<bool> is_fetched_;  // by tensor: whether some DMA of the stage reads it
  RaceChecker races_;
  RunawayChecker runaway_;
};

}  // namespace tpusim::sim
