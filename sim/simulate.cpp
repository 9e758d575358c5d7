#include "sim/simulate.hpp"

#include "sim/checker/runaway.hpp"
#include "sim/machine/slice.hpp"
#include "support/error.hpp"

namespace tpusim::sim {
namespace {

Cycles run_stages(Run& run) {
  Cycles now = 0;
  for (int stage = 0; stage < std::ssize(run.program.stages); ++stage) now = run_on_slice(run, stage, now);
  return now;
}

void check_all_written(Run& run, Cycles end) {
  for (int chip = 0; chip < run.program.chips(); ++chip) {
    for (Warning& problem : run.outputs[chip].find_unwritten()) {
      if (run.program.chips() > 1) problem.message = fmt::format("on chip {}, {}", chip, problem.message);
      if (!run.program.lenient) {
        const std::string place = problem.where.line == 0 ? run.program.name + ": " : "";
        fault("{}{}\n  at the end, cycle {}", place, problem.text(), end);
      }
      run.warnings.add(std::move(problem));
    }
  }
}

Cycles run_to_end(Run& run) {
  const Cycles end = run_stages(run);
  run.hbm.collect_outputs();
  if (run.options.check) check_all_written(run, end);
  return end;
}

// Replayed steps find that there is a fault, but do not keep all that its message tells. So the run is made again
// without them, and fails in the same way as if there had been none.
void fault_without_repeats(Run& run) {
  Options options = run.options;
  options.shortcuts.repeats_steps = false;
  Run again{run.program, run.chip, run.schedule, options, run.tensors};
  try {
    run_to_end(again);
  } catch (const Error&) {
    for (const Warning& warning : again.warnings.list()) run.tell(&Listener::warned, warning);
    throw;
  }
}

// With values, a runaway loop over large tiles would take hours to spend its budget. So the scalar program runs alone
// first, if it can. Any other fault is left to the real run, which may meet an earlier one and prints what comes before
// it.
void rehearse(const Run& run) {
  const Program& program = run.program;
  const KnownValues known = find_known_values(program, false);
  if (known.has_tiles()) return;
  Tensors tables;
  for (int i = 0; i < std::ssize(program.tensors); ++i) {
    const auto table = run.tensors.find(program.tensors[i].name);
    if (table != run.tensors.end() && known.tensors[i]) tables.insert(*table);
  }
  Options options = run.options;
  options.timing_only = true;
  options.shortcuts.repeats_steps = false;
  Run rehearsal{program, run.chip, run.schedule, options, tables};
  try {
    run_stages(rehearsal);
  } catch (const Error&) {
    if (rehearsal.has_run_away) throw;
  }
}

}  // namespace

bool needs_values(const Program& program, int tensor, const Options& options) {
  return find_known_values(program, !options.timing_only).tensors[tensor];
}

Cycles simulate(const Program& program, const Chip& chip, const Schedule& schedule, Tensors& hbm,
                const Options& options, std::span<Listener* const> listeners) {
  Run run{program, chip, schedule, options, hbm, listeners};
  if (options.check && !options.timing_only && has_inner_loop(program)) rehearse(run);
  const auto tell_warnings = [&] {
    for (const Warning& warning : run.warnings.list()) run.tell(&Listener::warned, warning);
  };
  try {
    const Cycles now = run_to_end(run);
    tell_warnings();
    return now;
  } catch (const Error& error) {
    if (run.has_repeated_steps && error.kind() == ErrorKind::fault) fault_without_repeats(run);
    tell_warnings();
    throw;
  }
}

}  // namespace tpusim::sim
