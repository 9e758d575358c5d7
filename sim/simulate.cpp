#include "sim/simulate.hpp"

#include "sim/checker/runaway.hpp"
#include "sim/machine/device.hpp"
#include "support/error.hpp"

namespace tpusim::sim {
namespace {

std::byte* contents(const HbmTensor& declared, Tensors& hbm) {
  if (!declared.has_fill()) hbm.insert_or_assign(declared.name, Tensor::poisoned(declared.type));
  const auto found = hbm.find(declared.name);
  if (found == hbm.end() || found->second.type != declared.type)
    refuse("the run needs the input {}: {}", declared.name, to_string(declared.type));
  return found->second.bytes.data();
}

Cycles run_stages(Run& run, Tensors& hbm) {
  const Program& program = run.program;
  for (int i = 0; i < std::ssize(program.tensors); ++i) {
    run.tensors.push_back(run.known.tensors[i] ? contents(program.tensors[i], hbm) : nullptr);
  }
  Cycles now = 0;
  for (int stage = 0; stage < std::ssize(program.stages); ++stage) now = run_on_device(run, stage, now);
  return now;
}

void check_all_written(Run& run, Cycles end) {
  for (Warning& problem : run.outputs.find_unwritten()) {
    if (!run.program.lenient) {
      const std::string place = problem.where.line == 0 ? run.program.name + ": " : "";
      fault("{}{}\n  at the end, cycle {}", place, problem.text(), end);
    }
    run.warnings.add(std::move(problem));
  }
}

// With values, a runaway loop over large tiles would take hours to spend its budget. So the scalar program runs alone
// first, if it can. Any other fault is left to the real run, which may meet an earlier one and prints what comes before
// it.
void rehearse(Run& run, const Tensors& hbm) {
  const Program& program = run.program;
  Options options = run.options;
  options.timing_only = true;
  Run rehearsal{program, run.chip, run.schedule, options};
  if (rehearsal.known.has_tiles()) return;
  Tensors tables;
  for (int i = 0; i < std::ssize(program.tensors); ++i) {
    const auto table = hbm.find(program.tensors[i].name);
    if (table != hbm.end() && rehearsal.known.tensors[i]) tables.insert(*table);
  }
  try {
    run_stages(rehearsal, tables);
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
  Run run{program, chip, schedule, options, listeners};
  if (options.check && !options.timing_only && has_inner_loop(program)) rehearse(run, hbm);
  const auto tell_warnings = [&] {
    for (const Warning& warning : run.warnings.list()) run.tell(&Listener::warned, warning);
  };
  try {
    const Cycles now = run_stages(run, hbm);
    if (options.check) check_all_written(run, now);
    tell_warnings();
    return now;
  } catch (const Error&) {
    tell_warnings();
    throw;
  }
}

}  // namespace tpusim::sim
