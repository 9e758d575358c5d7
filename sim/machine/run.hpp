// What the modules share while a program runs. The modules outlive it: SystemC elaborates once in a process.
#pragma once

#include <exception>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "isa/analysis/liveness.hpp"
#include "isa/analysis/regions.hpp"
#include "isa/chip.hpp"
#include "isa/program.hpp"
#include "isa/values/tensor.hpp"
#include "sim/checker/exchange_log.hpp"
#include "sim/checker/outputs.hpp"
#include "sim/checker/tensor_uses.hpp"
#include "sim/events.hpp"
#include "sim/machine/decoded_stage.hpp"
#include "sim/options.hpp"
#include "sim/state/mesh_memory.hpp"
#include "sim/timing/schedule.hpp"

namespace tpusim::sim {

std::vector<Listener*> followers_among(std::span<Listener* const> listeners);

struct Run {
  const Program& program;
  const Chip& chip;
  const Schedule& schedule;
  const Options& options;
  Tensors& tensors;  // whole
  std::span<Listener* const> listeners;
  std::vector<Listener*> followers = followers_among(listeners);  // of the details
  KnownValues known = find_known_values(program, !options.timing_only);
  MeshMemory hbm{program, known.tensors, tensors};
  std::vector<OutputChecker> outputs = std::vector(program.chips(), OutputChecker(program));  // by chip
  int64_t transfers = 0;
  int64_t printed_lines = 0;
  FoldedWarnings warnings;
  bool has_run_away = false;
  bool has_repeated_steps = false;
  std::string first_stray_load;  // "x[4, 0:8] at k.tile:7", once an unchecked load has left its buffer
  // An exception must not leave a SystemC process, which would lose its type.
  std::exception_ptr failure;

  void fail() {
    if (!failure) failure = std::current_exception();
  }

  template <typename Event, typename... Arguments>
  void tell(Event event, const Arguments&... arguments) noexcept {
    tell_each(listeners, event, arguments...);
  }
  template <typename Event, typename... Arguments>
  void tell_followers(Event event, const Arguments&... arguments) noexcept {
    tell_each(followers, event, arguments...);
  }
  template <typename Event, typename... Arguments>
  void tell_each(std::span<Listener* const> hearers, Event event, const Arguments&... arguments) noexcept {
    try {
      for (Listener* listener : hearers) (listener->*event)(arguments...);
    } catch (...) {
      fail();
    }
  }
};

// One stage of a run, which its cores share.
struct Launch {
  Launch(Run& whole_run, const Stage& launched, Cycles first_cycle);

  Run& run;
  const Stage& stage;
  Cycles start;
  const KnownValues::OfStage& known;
  std::vector<Lifetime> lifetimes;
  const std::vector<RegionTiming>& timings;  // by region
  std::vector<TensorUse> tensor_uses;
  Sharing sharing;
  DecodedStage decoded;
  std::vector<Tally> tallies;              // by core
  std::unique_ptr<ExchangeLog> exchanges;  // null unless the cores talk to each other and are checked
  // If only HBM ever waits for a time, it may leap there while the cores are blocked, by moving the origin.
  bool hbm_leaps = false;
  bool is_lone_core = false;  // HBM leaps, and one core runs: that core can then drive it, and never yields
  int64_t time_origin = 0;    // SystemC's time at the run's cycle 0
};

}  // namespace tpusim::sim
