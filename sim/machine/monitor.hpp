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

  // While it follows a suspect scalar, it must see each instruction before it runs, even one that its guard skips.
  [[nodiscard]] bool has_suspects() const { return suspects_.any(); }
  void reaches(const Instruction& instruction, std::span<const int32_t> scalars);
  // A load or store, of a scalar or a tile. Returns false for a place out of bounds that the program may read.
  bool accesses(const Instruction& instruction, const Place& place);
  // A store whose address is not computed, in a run without values.
  void stores_anywhere(const View& view);
  void promises_multiple(const Instruction& promise, int32_t value);
  void computes(const Instruction& instruction) {
    if (checks_) contents_.computed(instruction);
  }
  void starts(const Copy& copy, const Counter& counter);
  // `data` is null if it is still in HBM, or values are not simulated.
  void carries(const Copy& copy, const std::byte* data);
  // `promised` is what the semaphore's copies will bring.
  void waits(const Place& awaited, const Counter& counter, int64_t promised);

  // The same checks for decoded views that lie inside their buffers, in a stage whose cores share nothing.
  void accesses_vmem(const Instruction& access, const Corners& place) {
    if (!checks_) return;
    const bool is_write = access.opcode != Opcode::load;
    races_.check(place, is_write, is_write ? "writes" : "reads");
    if (is_write) contents_.stored(access, place);
  }
  // Returns false if the load is suspect, and must go through accesses().
  bool loads_scalar(const Corners& element) {
    if (!checks_) return true;
    races_.check(element, false, "reads");
    return smem_.is_written(element);
  }
  [[gnu::always_inline]] void fetches(const Corners& source, const Corners& destination, int semaphore, int64_t bytes) {
    runaway_.started_dma();
    if (!checks_) return;
    races_.started_fetch({source, destination, at_.position, semaphore, at_.cycle(), bytes});
    contents_.written(destination);
  }
  void waits(int semaphore, int64_t bytes) { races_.waited(semaphore, bytes); }

  // What it knows of the buffers, which a recording of some steps keeps for their end.
  struct Knowledge {
    ContentsChecker contents;
    RaceChecker races;
  };
  [[nodiscard]] Knowledge knowledge() const { return {contents_, races_}; }
  // Steps that begin with equal summaries and take the same path get the same verdicts.
  void summarise(const std::vector<bool>& hides_addresses, std::vector<int64_t>& summary) const;
  [[nodiscard]] bool may_repeat(int64_t steps) const { return runaway_.has_room_for(steps); }
  // Of all that repeated steps do, only their writes to HBM need checking again.
  void repeats(const Copy& copy) {
    if (checks_) note_write(copy);
  }
  void repeated(int64_t steps, const Knowledge& at_their_end);

  // These faults may depend on what other cores do, so most are found from the launch's log, when the stage has ended.
  void sends(const RemoteCopy& remote, const std::byte* data);
  void signals(const Counter& counter, int64_t amount);
  void polls() { runaway_.exchanged(); }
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
  [[nodiscard]] std::optional<std::string> find_garbage(const Copy& copy, const std::byte* data);
  void note_write(const Copy& copy);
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
  std::span<const TensorUse> uses_;
  bool checks_ = false;
  ContentsChecker contents_;
  SmemWrites smem_;
  SuspectScalars suspects_;
  RaceChecker races_;
  RunawayChecker runaway_;
};

}  // namespace tpusim::sim
