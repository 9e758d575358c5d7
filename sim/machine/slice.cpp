#include "sim/machine/slice.hpp"

#include <algorithm>
#include <bit>
#include <deque>

#include "sim/checker/exchanges.hpp"
#include "sim/interconnect/network.hpp"
#include "sim/machine/device.hpp"

// The SystemC library refers to this, though the program has its own main(). A program may define its own.
extern "C" [[gnu::weak]] int sc_main(int /*argc*/, char* /*argv*/[]) { return 0; }  // NOLINT(*-avoid-c-arrays)

namespace tpusim::sim {
namespace {

// A run leaves idle the chips that it does not use.
struct Slice : sc_core::sc_module {
  std::deque<Device> devices;
  RemoteEngine remote{"remote"};
  Fabric links{"links"};
  Network network{"network"};

  Slice(const sc_core::sc_module_name& name, int chips) : sc_module(name) {
    remote.links(links);
    for (int chip = 0; chip < chips; ++chip)
      devices.emplace_back(fmt::format("chip_{}", chip).c_str(), chip).join(remote);
  }
};

// SystemC can neither extend a model that has run nor take one apart. So a run that needs more chips gets a larger
// model in a fresh simulation context, and the old one stays behind. Each has at least twice the chips of the one
// before.
Slice& elaborated_slice(int chips) {
  static auto& models = *new std::vector<std::pair<Slice*, sc_core::sc_simcontext*>>;
  if (models.empty() || std::ssize(models.back().first->devices) < chips) {
    if (!models.empty()) sc_core::sc_default_global_context = sc_core::sc_curr_simcontext = new sc_core::sc_simcontext;
    models.emplace_back(new Slice("slice", static_cast<int>(std::bit_ceil<unsigned>(chips))),
                        sc_core::sc_get_curr_simcontext());
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }
  return *models.back().first;
}

Wiring wiring_of(const Run& run) {
  const Chip::Ici& ici = run.chip.ici;
  const Axis ring{run.program.chips(), true, ici.link_gb_per_s * ici.efficiency, 1e3 * ici.hop_us};
  return {run.options.slice.empty() ? std::vector{ring} : run.options.slice, run.program.mesh};
}

// Call it when the model has fallen quiet. Returns whether the run is deadlocked.
bool end_waits(const Launch& launch, std::span<TensorCore* const> cores) {
  std::vector<StuckCore> stuck;
  for (TensorCore* core : cores) {
    if (const std::optional<StuckCore> waiting = core->scalar_core.waiting()) stuck.push_back(*waiting);
  }
  if (stuck.empty()) return false;
  Run& run = launch.run;
  const bool is_deadlock = !run.failure;  // after a fault, the others wait for the core that made it
  if (is_deadlock)
    run.failure = std::make_exception_ptr(Error(ErrorKind::fault, describe_deadlock(run.program, launch.stage, stuck)));
  for (TensorCore* core : cores) core->semaphores.give_up();
  sc_core::sc_start();
  return is_deadlock;
}

// A race comes before any other fault, which may be its effect in just this timing.
void check_exchanges(const Launch& launch) {
  const ExchangeChecker checker(launch.run.program, launch.stage, launch.sharing, *launch.exchanges);
  std::optional<std::string> problem = checker.find_race(launch.run.warnings);
  if (!launch.run.failure) {
    // A DMA that is never waited for races with all that follows, and the missing wait says more.
    if (std::optional<std::string> untaken = checker.find_untaken()) problem = std::move(untaken);
  }
  if (problem) fault("{}", *problem);
}

}  // namespace

Network& elaborated_network() { return elaborated_slice(1).network; }

Cycles run_on_slice(Run& run, int stage, Cycles start) {
  Slice& slice = elaborated_slice(run.program.chips());
  Launch launch(run, run.program.stages[stage], start);
  launch.time_origin = current_cycle(launch) - start;
  slice.remote.launch(launch);
  slice.links.connect(wiring_of(run), run.chip.clock_ghz);
  std::vector<TensorCore*> cores;
  for (int chip = 0; chip < run.program.chips(); ++chip) {
    Device& device = slice.devices[chip];
    device.hbm.launch(launch);
    for (TensorCore& core : std::span(device.cores).first(launch.stage.cores)) cores.push_back(&core);
  }
  for (TensorCore* core : cores) core->prepare(launch);

  const Footprint& space = run.schedule.footprints[stage];
  run.tell(&Listener::vmem_allocated, space.declared_bytes, space.spill_bytes, start);
  run.tell(&Listener::stage_began, stage, start);
  for (TensorCore* core : cores) core->scalar_core.launch(launch);
  sc_core::sc_start();                                                 // until no event is left
  if (launch.is_lone_core) slice.devices.front().hbm.run_until(0, 1);  // what nothing waited for
  const bool is_deadlock = end_waits(launch, cores);
  for (TensorCore* core : cores) core->vmem.release();
  if (launch.exchanges && !is_deadlock) check_exchanges(launch);

  const auto time_of = [](const TensorCore* core) { return core->scalar_core.moment().now; };
  const Moment& end = (*std::ranges::max_element(cores, {}, time_of))->scalar_core.moment();
  for (const TensorCore* core : cores) {
    const int number = core->scalar_core.moment().core;
    if (!run.failure) run.tell(&Listener::counted, number, launch.tallies[number], std::span(launch.timings));
  }
  if (!run.failure) run.tell(&Listener::stage_ended, stage, end.core, end.now);
  if (run.failure) std::rethrow_exception(run.failure);
  return end.now;
}

}  // namespace tpusim::sim
