// How far to trust a run's time, from the validation of the shipped measurements.
#pragma once

#include <set>
#include <string>

#include "driver/job/compiled_job.hpp"

namespace tpusim::driver {

struct Trust {
  int rows = 0;  // measurements of runs like this one; without any, the errors are unknown
  double median_error = 0;
  double p90_error = 0;
  std::string text;

  [[nodiscard]] bool is_measured() const { return rows > 0; }
};

// The types of the tensors that are not integer tables, and "highest precision" if a product has it.
std::set<std::string> number_formats_of(const CompiledJob& compiled);

Trust trust_of(const CompiledJob& compiled);

}  // namespace tpusim::driver
