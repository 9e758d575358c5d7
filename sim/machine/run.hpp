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
#include "sim/events.hpp"
#include "sim/machine/work_list.hpp"
#include "sim/options.hpp"
#include "sim/state/mesh_memory.hpp"
#include "sim/timing/schedule.hpp"

namespace tpusim::sim {

struct Run {
  const Program& program;
  const Chip& chip;
  const Schedule& schedule;
  const Options& options;
  Tensors& tensors;  // whole
  std::span<Listener* const> listeners;
  KnownValues known = find_known_values(program, !options.timing_only);
  MeshMemory hbm{program, known.tensors, tensors};
  std::vector<OutputChecker> outputs = std::vector(program.chips(), OutputChecker(program));  // by chip
  int64_t transfers = 0;
  int64_t printed_lines = 0;
  FoldedWarnings warnings;
  bool has_run_away = false;
  std::string first_stray_load;  // "x[4, 0:8] at k.tile:7", once an unchecked load has left its buffer
  // An exception must not leave a SystemC process, which would lose its type.
  std::exception_ptr failure;

  void fail() {
    if (!failure) failure = std::current_exception();
  }

  template <typename Event, typename... Arguments>
  void tell(Event event, const Arguments&... arguments) noexcept {
    try {
      for (Listener* listener : listeners) (listener->*event)(arguments...);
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
  std::vector<Region> regions;
  std::vector<std::vector<Work>> work;  // by region
  std::vector<int> region_of_label;
  const std::vector<RegionTiming>& timings;  // by region
  Sharing sharing;
  std::unique_ptr<ExchangeLog> exchanges;  // null unless the cores talk to each other and are checked
  int64_t time_origin = 0;                 // SystemC's time at the run's cycle 0
};

}  // namespace tpusim::sim
