// Charges a run's cycles to the source lines of its instructions.
#pragma once

#include <string>
#include <vector>

#include "driver/job/compiled_job.hpp"
#include "traces/counters.hpp"

namespace tpusim::driver {

struct LineCycles {
  std::string file;  // "" with line 0, for instructions whose line is unknown
  int line = 0;
  std::string text;  // without its indentation
  Cycles cycles = 0;
  sim::CyclesByCause causes{};
};

// Of each line that was charged a cycle, in order of file and line.
std::vector<LineCycles> cycles_by_line(const CompiledJob& compiled, const traces::Counters& counters);

}  // namespace tpusim::driver
