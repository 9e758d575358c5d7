#include "studies/transformer/estimate.hpp"

#include <algorithm>

namespace tpusim::transformer {
namespace {

Estimate estimate_layout(const ModelJob& job, const Layout& layout) {
  Estimate best{layout, memory_of(job, layout)};
  if (best.memory.total() > hbm_capacity(job)) return best;

  const std::vector<Block> step = step_of(job, layout);
  for (const Placement& placement : placements_of(topology_of(job.slice, job.chip.figures), layout.mesh.model)) {
    Schedule schedule = schedule_step(step, job, placement);
    if (best.fits && schedule.microseconds() >= best.schedule.microseconds()) continue;
    best.fits = true;
    best.placement = placement;
    best.schedule = std::move(schedule);
  }
  return best;
}

}  // namespace

std::vector<Estimate> estimate(const ModelJob& job) {
  check_hbm_capacity(job);
  std::vector<Estimate> estimates;
  for (const Layout& layout : layouts_of(job)) estimates.push_back(estimate_layout(job, layout));
  std::ranges::stable_sort(estimates, {}, [](const Estimate& one) {
    return std::tuple(!one.fits, one.schedule.microseconds(), one.memory.total());
  });
  return estimates;
}

}  // namespace tpusim::transformer
