#include "studies/transformer/kernel_timer.hpp"

#include <algorithm>
#include <exception>
#include <limits>
#include <map>
#include <tuple>

#include "driver/run/run.hpp"
#include "studies/transformer/kernel_job.hpp"
#include "studies/transformer/tilings.hpp"
#include "support/text.hpp"
#include "support/within.hpp"

namespace tpusim::transformer {
namespace {

constexpr size_t most_remembered = 4096;

struct StageTotals {
  std::string name;
  Cycles cycles = 0;
  int64_t flops = 0;
  int64_t hbm_bytes = 0;
  Cycles waiting = 0;
};

struct Trial {
  Settings tiling;
  std::vector<StageTotals> stages;
};

Trial simulate(const driver::Job& job) {
  const driver::CompiledJob compiled = driver::compile_job(job);
  const driver::Result result =
      run(compiled, {.simulation = {.timing_only = true, .check = false}, .suggest_tiling = false});
  Trial trial{compiled.job.tiling};
  for (size_t index = 0; index < compiled.program.stages.size(); ++index) {
    const traces::StageCounters& counters = result.counters.stages[index];
    StageTotals stage{compiled.program.stages[index].name, counters.cycles, counters.flops};
    stage.waiting = counters.causes[static_cast<size_t>(sim::Cause::dma_wait)];
    for (const traces::Traffic& traffic : counters.hbm) stage.hbm_bytes += traffic.read_bytes + traffic.write_bytes;
    trial.stages.push_back(std::move(stage));
  }
  return trial;
}

std::vector<Trial> try_tilings(driver::Job job) {
  if (!job.tiling.empty()) return {within("tiling." + job.name, [&] { return simulate(job); })};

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

struct Search {
  driver::Job job;
  std::vector<Trial> trials;
};

const Search& remembered_search(const ModelJob& step, const KernelCall& call) {
  std::vector<double> figures;
  for (const ChipFigure& figure : chip_figures()) figures.push_back(figure.get(step.chip.figures));
  const auto entry_in = [&]<typename Value>(const std::map<std::string, Value>& by_kernel) {
    return by_kernel.contains(call.kernel) ? by_kernel.at(call.kernel) : Value();
  };
  auto key = std::tuple(call.kernel, call.shape, call.params, call.has_bias, call.group_sizes,
                        entry_in(step.own_kernels), entry_in(step.tilings), std::move(figures));

  static std::map<decltype(key), Search> remembered;
  if (const auto found = remembered.find(key); found != remembered.end()) return found->second;
  if (remembered.size() == most_remembered) remembered.clear();
  const driver::Job job = kernel_job(step, call);
  return remembered.emplace(std::move(key), Search{job, try_tilings(job)}).first->second;
}

}  // namespace

TimedKernel time_kernel(const ModelJob& job, const KernelCall& call) {
  const Search& search = remembered_search(job, call);
  TimedKernel best{.microseconds = std::numeric_limits<double>::infinity()};
  for (const Trial& trial : search.trials) {
    TimedKernel timed;
    Cycles cycles = 0;
    for (const StageTotals& stage : trial.stages) {
      if (!call.stages.empty() && std::ranges::find(call.stages, stage.name) == call.stages.end()) continue;
      if (!call.stages.empty()) timed.stages.push_back(stage.name);
      cycles += stage.cycles;
      timed.waiting_microseconds += job.chip.figures.microseconds(stage.waiting);
      timed.flops += stage.flops;
      timed.hbm_bytes += stage.hbm_bytes;
    }
    if (!call.stages.empty() && timed.stages.empty())
      refuse("kernels.{} has no stage named {}, as the library's has", call.kernel, join(call.stages, " or "));
    timed.microseconds = job.chip.figures.microseconds(cycles);
    if (timed.microseconds >= best.microseconds) continue;
    timed.job = search.job;
    timed.job.tiling = trial.tiling;
    best = std::move(timed);
  }
  return best;
}

}  // namespace tpusim::transformer
