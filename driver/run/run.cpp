#include "driver/run/run.hpp"

#include <new>

#include "driver/run/capacity.hpp"
#include "driver/run/guessed_types.hpp"
#include "driver/run/inputs.hpp"
#include "driver/run/simulation_progress.hpp"
#include "driver/verify/probing.hpp"
#include "driver/verify/verifier.hpp"
#include "isa/analysis/footprint.hpp"
#include "sim/checker/nan_output.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace tpusim::driver {
namespace {

// Checks the total first. The system overcommits memory, so each allocation would succeed and the process be killed.
void check_host_memory(const Program& program, bool verifies) {
  int64_t needed = 0;
  for (const HbmTensor& tensor : program.tensors) {
    needed += tensor.type.host_bytes();
    if (program.chips() > 1 && (tensor.role != Role::input || !tensor.splits.empty()))
      needed += program.chips() * tensor.shard().host_bytes();
    if (verifies && tensor.is_output())
      needed += element_count(tensor.type.shape) * int64_t{sizeof(double) + sizeof(float)};
  }
  void* const all_at_once = ::operator new(needed, std::nothrow);
  if (all_at_once == nullptr) {
    refuse(
        "the tensors of {} need {} of memory, more than this computer can give; add --timing-only, which gives the "
        "same cycles and bytes without them",
        program.name, format_bytes(needed));
  }
  ::operator delete(all_at_once);
}

// Also frees the temporaries.
Tensors take_outputs(const Program& program, Tensors& hbm) {
  Tensors outputs;
  for (const HbmTensor& tensor : program.tensors) {
    if (tensor.is_output()) outputs.insert(hbm.extract(tensor.name));
    if (tensor.role != Role::input) hbm.erase(tensor.name);
  }
  return outputs;
}

Cycles simulate_job(const CompiledJob& compiled, Tensors& hbm, sim::Options options,
                    std::span<sim::Listener* const> listeners) {
  options.slice = compiled.topology();
  return sim::simulate(compiled.program, compiled.chip(), compiled.schedule(), hbm, options, listeners);
}

Verification verify_in_a_second_run(const CompiledJob& compiled, const RunOptions& options) {
  Tensors hbm = load_inputs(compiled, options.simulation, options.progress);
  Verifier verifier(compiled, hbm, options.progress);
  SimulationProgress progress(compiled.program, false, options.progress);
  simulate_job(compiled, hbm, options.simulation, std::array<sim::Listener*, 2>{&verifier.listener(), &progress});
  return verifier.finish(take_outputs(compiled.program, hbm), options.progress);
}

}  // namespace

CompiledJob compile_to_run(const Job& job, const Progress& progress) {
  const Phase phase(progress, "Compiling");
  return compile_job(job);
}

Result run(const CompiledJob& compiled, const RunOptions& options) {
  const Program& program = compiled.program;
  const bool timing_only = options.simulation.timing_only;
  const bool verifies = options.verify && !timing_only && can_verify(compiled.job);
  if (options.suggest_tiling) {
    check_job_capacity(compiled, options.progress);
  } else {
    check_capacity(program, compiled.schedule().footprints, compiled.chip(), vmem_limit_bytes(compiled.job));
  }
  if (!timing_only) check_host_memory(program, verifies);
  const Threads threads(options.threads > 0 ? options.threads : wanted_threads());

  // The outputs that a user keeps, and the timing, always come from the job's plain inputs.
  const bool verifies_apart =
      verifies && takes_probes(compiled) && (options.keeps_outputs || would_probes_change_timing(compiled));
  Tensors hbm = load_inputs(compiled, options.simulation, options.progress);
  traces::CounterListener counters(program);
  std::vector<sim::Listener*> listeners = options.listeners;
  listeners.push_back(&counters);
  std::optional<Verifier> verifier;
  if (verifies && !verifies_apart) listeners.push_back(&verifier.emplace(compiled, hbm, options.progress).listener());
  SimulationProgress progress(program, timing_only, options.progress);
  if (options.progress) listeners.push_back(&progress);

  for (const Warning& warning : compiled.warnings) {
    for (sim::Listener* listener : listeners) listener->warned(warning);
  }
  Result result{.cycles = simulate_job(compiled, hbm, options.simulation, listeners),
                .timing_only = timing_only,
                .counters = counters.take()};
  const bool seeks_nan = options.simulation.check && !timing_only && !verifies;
  const std::optional<Warning> nan = seeks_nan ? sim::find_nan_output(program, hbm) : std::nullopt;
  if (!timing_only) result.outputs = take_outputs(program, hbm);
  if (verifier) result.verification = verifier->finish(result.outputs, options.progress);
  if (verifies_apart) result.verification = verify_in_a_second_run(compiled, options);
  const auto warn = [&](const Warning& warning) {
    result.counters.warnings.push_back(warning);
    for (sim::Listener* listener : options.listeners) listener->warned(warning);
  };
  if (nan) warn(*nan);
  for (const Warning& warning : guessed_types(compiled)) warn(warning);
  for (const auto& [key, reason] : compiled.ignored_keys) {
    warn({WarningKind::ignored_key, fmt::format("{} has no effect: {}", key, reason)});
  }
  if (result.verification && result.verification->compared == 0) {
    result.verification.reset();
    warn({WarningKind::not_verified,
          "nothing was verified: no output is defined, as with an empty batch or NaN inputs"});
  }
  return result;
}

}  // namespace tpusim::driver
