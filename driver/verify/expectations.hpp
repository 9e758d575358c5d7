// What a job expects of each output, from its reference and its files, and how closely.
#pragma once

#include <map>
#include <string>

#include "driver/job/compiled_job.hpp"
#include "driver/verify/compare.hpp"
#include "kernels/reference/arguments.hpp"

namespace tpusim::driver {

struct Expectation {
  reference::Expected expected;
  Bounds bounds;
  bool is_from_file = false;
};
using Expectations = std::map<std::string, Expectation, std::less<>>;

// The dimensions and parameters, as a reference reads them.
Settings reference_settings(const Job& job);

// The number formats that the job's kernel computes in.
reference::Formats formats_of(const CompiledJob& compiled);

// Refuses a reference that computes none of the outputs, or gives one another shape.
Expectations expectations_of(const CompiledJob& compiled, const reference::Inputs& inputs,
                             const reference::Options& options);

}  // namespace tpusim::driver
