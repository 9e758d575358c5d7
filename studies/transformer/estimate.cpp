#include "studies/transformer/estimate.hpp"

#include <algorithm>
#include <tuple>

#include "studies/transformer/capacity.hpp"
#include "studies/transformer/step/step.hpp"

namespace tpusim::transformer {
namespace {

constexpr const char* fewer_layouts = "with sharding and mesh set, only one layout is timed";

// Nearly all of an estimate's time goes here. time_kernel() remembers the results for the schedules.
void time_kernels(const ModelJob& job, const std::vector<Layout>& layouts, const Progress& progress) {
  std::vector<KernelCall> calls;
  for (const Layout& layout : layouts) {
    if (memory_of(job, layout).total() > usable_hbm(job)) continue;
    std::ranges::move(calls_of(step_of(job, layout)), std::back_inserter(calls));
  }
  Phase phase(progress, "Timing the kernels", std::ssize(calls),
              layouts.size() > 1 ? fewer_layouts : "a kernel whose tiling is set is timed only once");
  for (const KernelCall& call : calls) {
    time_kernel(job, call);
    phase.advance();
  }
}

std::vector<Placement> placements_for(const ModelJob& job, const Mesh& mesh) {
  std::vector<Placement> placements;
  for (const Placement& placement : placements_of(topology_of(job.slice, job.chip.figures), mesh.model))
    std::ranges::move(with_experts(placement, job.expert_parallel, job.trains()), std::back_inserter(placements));
  return placements;
}

Estimate estimate_layout(const ModelJob& job, const Layout& layout) {
  Estimate best{layout, memory_of(job, layout)};
  if (best.memory.total() > usable_hbm(job)) return best;

  const std::vector<Block> step = step_of(job, layout);
  for (const Placement& placement : placements_for(job, layout.mesh)) {
    Schedule schedule = schedule_step(step, job, placement);
    if (best.fits && schedule.microseconds() >= best.schedule.microseconds()) continue;
    best.fits = true;
    best.placement = placement;
    best.schedule = std::move(schedule);
  }
  return best;
}

}  // namespace

std::vector<Estimate> estimate(const ModelJob& job, const Progress& progress) {
  check_hbm_capacity(job);
  const std::vector<Layout> layouts = chunked_layouts(job);
  time_kernels(job, layouts, progress);
  Phase phase(progress, "Timing the collectives", std::ssize(layouts), layouts.size() > 1 ? fewer_layouts : "");
  std::vector<Estimate> estimates;
  for (const Layout& layout : layouts) {
    estimates.push_back(estimate_layout(job, layout));
    phase.advance();
  }
  std::ranges::stable_sort(estimates, {}, [](const Estimate& one) {
    return std::tuple(!one.fits, one.schedule.microseconds(), one.memory.total());
  });
  return estimates;
}

}  // namespace tpusim::transformer
