// Lays a step's kernels and collectives out in time. Kernels run one after another, and so do the collectives of
// activations and those of weights. Each starts once the arrays that it reads are there. Layers run in a loop, as under
// JAX's scan, so nothing but the host's link works across the end of a block.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "studies/transformer/kernel_timer.hpp"
#include "studies/transformer/slice.hpp"
#include "studies/transformer/step/block.hpp"

namespace tpusim::transformer {

struct KernelEntry {
  std::string name;
  std::string pass;
  std::string library_kernel;  // which `each` is, or replaces
  TimedKernel each;
  int64_t count = 0;

  [[nodiscard]] double microseconds() const { return static_cast<double>(count) * each.microseconds; }
};

struct CollectiveEntry {
  std::string name;
  std::string axis;        // data, model, expert or host
  std::string collective;  // one of the links', or the host's offload or reload
  int64_t bytes = 0;
  double each_microseconds = 0;
  int64_t count = 0;
  double exposed_microseconds = 0;  // these two are summed over all `count`
  double hidden_microseconds = 0;

  [[nodiscard]] double microseconds() const { return static_cast<double>(count) * each_microseconds; }
  // Counts `more` of it, each of which holds the kernels up for `exposed` microseconds.
  void add(int64_t more, double exposed);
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
