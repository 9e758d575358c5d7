// Simulates the kernels of a step, each distinct one once, and keeps the best tiling.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "driver/job.hpp"
#include "driver/model/step.hpp"

namespace tpusim::driver::model {

// Of one launch.
struct TimedKernel {
  Job job;  // with its defaults filled in
  double microseconds = 0;
  int64_t flops = 0;
  int64_t hbm_bytes = 0;
};

class KernelTimer {
 public:
  explicit KernelTimer(const ModelJob& job) : job_(job) {}

  // Throws the kernel's own error if no tiling works.
  TimedKernel time(const KernelCall& call);

 private:
  struct Stage {
    std::string name;
    Cycles cycles = 0;
    int64_t flops = 0;
    int64_t hbm_bytes = 0;
  };
  struct Trial {
    Job job;
    std::vector<Stage> stages;
  };

  static Trial simulate(const Job& job);
  [[nodiscard]] std::vector<Trial> try_tilings(const KernelCall& call) const;

  const ModelJob& job_;
  std::map<KernelCall, std::vector<Trial>> trials_;  // calls that differ only in stages or launches share them
};

}  // namespace tpusim::driver::model
