// What a small change of tiling would gain, found by running it.
#pragma once

#include <string>
#include <vector>

#include "driver/job/compiled_job.hpp"
#include "driver/report/limit.hpp"
#include "studies/sweep/evaluator.hpp"

namespace tpusim::sweep {

struct Advice {
  // Of the cause that loses the most cycles.
  struct Removal {
    driver::Limit cause = driver::Limit::latency;
    int64_t cycles = 0;
    double share = 0;  // of that cause's cycles
  };

  Json values;  // the keys to change, as --set takes them
  double time_us = 0;
  double gain = 1;
  bool tied = false;  // the gain is within the model's error
  int64_t vmem_bytes = 0;
  Removal removes;
  std::vector<std::string> upstream_refusals;
};

// The useful changes to neighbouring candidates, the greatest gain first.
std::vector<Advice> advise(const driver::CompiledJob& compiled, const Options& options);

// The report's `advice`.
Json to_json(const std::vector<Advice>& advice);

}  // namespace tpusim::sweep
