// Simulates the kernels of a step, and keeps the best tiling of each.
#pragma once

#include <cstdint>

#include "driver/job/job.hpp"
#include "studies/transformer/model_job.hpp"
#include "studies/transformer/step/block.hpp"

namespace tpusim::transformer {

// The time and work of one launch.
struct TimedKernel {
  driver::Job job;                  // with its tiling
  std::vector<std::string> stages;  // those that count; all if empty
  double microseconds = 0;
  double waiting_microseconds = 0;  // for HBM
  int64_t flops = 0;
  int64_t hbm_bytes = 0;
};

// A process simulates each distinct kernel once, since layouts and the points of a sweep have many in common.
// Throws the kernel's own error if no tiling works.
TimedKernel time_kernel(const ModelJob& job, const KernelCall& call);

}  // namespace tpusim::transformer
