// Lays a step's kernels and collectives out in time. Kernels run one after another. A collective of the model axis
// holds them up, unless the next one does not need it. While a block runs, the data axis fetches the next block's
// weights and reduces the last one's gradients; the next block starts when all three are done.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "studies/transformer/kernel_timer.hpp"
#include "studies/transformer/slice.hpp"
#include "studies/transformer/step.hpp"

namespace tpusim::transformer {

struct KernelEntry {
  std::string name;
  std::string pass;
  std::vector<std::string> stages;
  TimedKernel each;
  int64_t count = 0;

  [[nodiscard]] double microseconds() const { return static_cast<double>(count) * each.microseconds; }
};

struct CollectiveEntry {
  std::string name;
  std::string axis;  // of the mesh
  sim::Collective collective = sim::Collective::all_gather;
  int64_t bytes = 0;
  double each_microseconds = 0;
  int64_t count = 0;
  double exposed_microseconds = 0;  // these two are summed over all `count`
  double hidden_microseconds = 0;

  [[nodiscard]] double microseconds() const { return static_cast<double>(count) * each_microseconds; }
};

struct Schedule {
  std::vector<KernelEntry> kernels;
  std::vector<CollectiveEntry> collectives;

  [[nodiscard]] double compute_microseconds() const;
  [[nodiscard]] double exposed_microseconds() const;
  [[nodiscard]] double hidden_microseconds() const;
  [[nodiscard]] double microseconds() const { return compute_microseconds() + exposed_microseconds(); }
};

Schedule schedule_step(const std::vector<Block>& step, const ModelJob& job, const Placement& placement);

}  // namespace tpusim::transformer
