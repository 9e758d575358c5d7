#include "studies/transformer/kernel_timer.hpp"

#include <algorithm>
#include <exception>
#include <limits>
#include <map>
#include <tuple>

#include "driver/run/run.hpp"
#include "studies/transformer/tilings.hpp"
#include "support/within.hpp"

namespace tpusim::transformer {
namespace {

constexpr size_t most_remembered = 4096;

struct StageTotals {
  std::string name;
  Cycles cycles = 0;
  int64_t flops = 0;
  int64_t hbm_bytes = 0;
};

struct Trial {
  Settings tiling;
  std::vector<StageTotals> stages;
};

driver::Job job_of(const ModelJob& step, const KernelCall& call) {
  driver::Job job{.name = call.kernel,
                  .kernel = call.kernel,
                  .chip = step.chip,
                  .shape = call.shape,
                  .params = call.params,
                  .vmem_limit_mib = std::numeric_limits<double>::infinity()};
  if (call.has_bias) job.inputs["bias"] = driver::InlineTensor();
  if (step.tilings.contains(call.kernel)) job.tiling = step.tilings.at(call.kernel);
  return job;
}

Trial simulate(const driver::Job& job) {
  const driver::CompiledJob compiled = driver::compile_job(job);
  const driver::Result result =
      run(compiled, {.simulation = {.timing_only = true, .check = false}, .suggest_tiling = false});
  Trial trial{compiled.job.tiling};
  for (size_t index = 0; index < compiled.program.stages.size(); ++index) {
    const traces::StageCounters& counters = result.counters.stages[index];
    StageTotals stage{compiled.program.stages[index].name, counters.cycles, counters.flops};
    for (const traces::Traffic& traffic : counters.hbm) stage.hbm_bytes += traffic.read_bytes + traffic.write_bytes;
    trial.stages.push_back(std::move(stage));
  }
  return trial;
}

std::vector<Trial> try_tilings(driver::Job job) {
  if (!job.tiling.empty()) return {within("tiling." + job.kernel, [&] { return simulate(job); })};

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

const std::vector<Trial>& remembered_trials(const driver::Job& job) {
  std::vector<double> figures;
  for (const ChipFigure& figure : chip_figures()) figures.push_back(figure.get(job.chip.figures));
  auto key = std::tuple(job.kernel, job.shape, job.params, job.tiling, job.inputs.size(), std::move(figures));

  static std::map<decltype(key), std::vector<Trial>> remembered;
  if (const auto found = remembered.find(key); found != remembered.end()) return found->second;
  if (remembered.size() == most_remembered) remembered.clear();
  return remembered.emplace(std::move(key), try_tilings(job)).first->second;
}

}  // namespace

TimedKernel time_kernel(const ModelJob& job, const KernelCall& call) {
  TimedKernel best{.job = job_of(job, call), .microseconds = std::numeric_limits<double>::infinity()};
  for (const Trial& trial : remembered_trials(best.job)) {
    StageTotals sum;
    for (const StageTotals& stage : trial.stages) {
      if (!call.stages.empty() && std::ranges::find(call.stages, stage.name) == call.stages.end()) continue;
      sum.cycles += stage.cycles;
      sum.flops += stage.flops;
      sum.hbm_bytes += stage.hbm_bytes;
    }
    const double microseconds = job.chip.figures.microseconds(sum.cycles);
    if (microseconds >= best.microseconds) continue;
    best.job.tiling = trial.tiling;
    best.microseconds = microseconds;
    best.flops = sum.flops;
    best.hbm_bytes = sum.hbm_bytes;
  }
  return best;
}

}  // namespace tpusim::transformer
