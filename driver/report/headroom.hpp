// What a change to the kernel itself could gain, where a tiling cannot: the time without each of its largest causes.
#pragma once

#include <string>
#include <vector>

#include "driver/report/report.hpp"

namespace tpusim::driver {

// The run without one more cause. Its time is a bound, since the other causes are taken not to grow.
struct Headroom {
  Limit cause = Limit::latency;
  double time_us = 0;
  double gain = 1;     // over the run as it is
  std::string text;    // "Without the latency of dependent operations: 1.2 ms at best, 1.82x the speed."
  std::string change;  // the kind of change that removes the cause
};

// The cause that costs the most comes first, and each entry is also without those before it. Empty if little is left.
std::vector<Headroom> headroom_of(const Report& report);

}  // namespace tpusim::driver
