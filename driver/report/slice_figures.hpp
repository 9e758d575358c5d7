// What a report says of each chip and each link, for a kernel on several chips.
#pragma once

#include <string>
#include <vector>

#include "driver/job/compiled_job.hpp"
#include "support/json.hpp"
#include "traces/counters.hpp"

namespace tpusim::driver {

struct ChipFigures : traces::ChipCounters {
  std::vector<int> coordinates;  // in the slice

  [[nodiscard]] Cycles cycles() const { return sim::total_cycles(causes); }
};

struct LinkFigures {
  int from = 0;
  int to = 0;
  int64_t bytes = 0;
  double utilization = 0;
};

struct SliceFigures {
  std::string name;
  Mesh mesh;
  std::vector<int> shape;  // of the slice
  std::vector<ChipFigures> chips;
  std::vector<LinkFigures> links;  // that carried anything

  // Null if no link was used.
  [[nodiscard]] const LinkFigures* busiest_link() const;
};

// The job has a slice.
SliceFigures slice_figures(const CompiledJob& compiled, const traces::Counters& counters, Cycles cycles);

Json to_json(const SliceFigures& slice);
// Throws nlohmann's exceptions if a key is missing.
SliceFigures read_slice_figures(const Json& object);

}  // namespace tpusim::driver
