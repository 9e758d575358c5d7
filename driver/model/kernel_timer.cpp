#include "driver/model/kernel_timer.hpp"

#include <algorithm>
#include <exception>
#include <limits>

#include "driver/model/tilings.hpp"
#include "driver/run.hpp"
#include "driver/within.hpp"

namespace tpusim::driver::model {

KernelTimer::Trial KernelTimer::simulate(const Job& job) {
  const CompiledJob compiled = compile_job(job);
  const Result result = run(compiled, {.simulation = {.timing_only = true, .check = false}, .suggest_tiling = false});
  Trial trial{compiled.job};
  for (size_t index = 0; index < compiled.program.stages.size(); ++index) {
    const traces::StageCounters& counters = result.counters.stages[index];
    Stage stage{compiled.program.stages[index].name, counters.cycles, counters.flops};
    for (const traces::Traffic& traffic : counters.hbm) stage.hbm_bytes += traffic.read_bytes + traffic.write_bytes;
    trial.stages.push_back(std::move(stage));
  }
  return trial;
}

std::vector<KernelTimer::Trial> KernelTimer::try_tilings(const KernelCall& call) const {
  Job job{.name = call.kernel,
          .kernel = call.kernel,
          .chip = job_.chip,
          .shape = call.shape,
          .params = call.params,
          .vmem_limit_mib = std::numeric_limits<double>::infinity()};
  if (call.has_bias) job.inputs["bias"] = InlineTensor();
  if (job_.tilings.contains(call.kernel)) {
    job.tiling = job_.tilings.at(call.kernel);
    return {within("tiling." + call.kernel, [&] { return simulate(job); })};
  }

  std::vector<Trial> trials;
  std::exception_ptr first_overflow;
  for (const Settings& tiling : tilings_to_try(job)) {
    job.tiling = tiling;
    try {
      trials.push_back(simulate(job));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::does_not_fit) throw;
      if (!first_overflow) first_overflow = std::current_exception();
    }
  }
  if (trials.empty()) std::rethrow_exception(first_overflow);
  return trials;
}

TimedKernel KernelTimer::time(const KernelCall& call) {
  const KernelCall whole{.kernel = call.kernel, .shape = call.shape, .params = call.params, .has_bias = call.has_bias};
  if (!trials_.contains(whole)) trials_.emplace(whole, try_tilings(whole));

  TimedKernel best{.microseconds = std::numeric_limits<double>::infinity()};
  for (const Trial& trial : trials_.at(whole)) {
    Stage sum;
    for (const Stage& stage : trial.stages) {
      if (!call.stages.empty() && std::ranges::find(call.stages, stage.name) == call.stages.end()) continue;
      sum.cycles += stage.cycles;
      sum.flops += stage.flops;
      sum.hbm_bytes += stage.hbm_bytes;
    }
    const double microseconds = job_.chip.figures.microseconds(sum.cycles);
    if (microseconds < best.microseconds) best = {trial.job, microseconds, sum.flops, sum.hbm_bytes};
  }
  return best;
}

}  // namespace tpusim::driver::model
