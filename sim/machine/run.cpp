#include "sim/machine/run.hpp"

#include <algorithm>

namespace tpusim::sim {

Launch::Launch(Run& whole_run, const Stage& launched, Cycles first_cycle)
    : run(whole_run),
      stage(launched),
      start(first_cycle),
      known(run.known.stages[&stage - run.program.stages.data()]),
      lifetimes(find_lifetimes(stage)),
      regions(find_regions(stage)),
      work(list_work(stage, regions, known)),
      timings(run.schedule.regions[&stage - run.program.stages.data()]),
      sharing(run.program, stage) {
  if (sharing.any() && run.options.check) exchanges = std::make_unique<ExchangeLog>(sharing, run.program.chips());
  for (const LabelDefinition& label : stage.labels) {
    region_of_label.push_back(
        static_cast<int>(std::ranges::lower_bound(regions, label.position, {}, &Region::first) - regions.begin()));
  }
}

}  // namespace tpusim::sim
