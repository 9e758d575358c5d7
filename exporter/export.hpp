// From a job to a Python module that runs its kernel with Pallas. docs/export.md describes the module.
//
// Before the compiler's passes, a stage is nearly a `pallas_call` already. launch/ makes it one, kernel/ translates its
// code, python/ makes that readable, and call/ writes the call around it.
#pragma once

#include <string>
#include <vector>

#include "driver/job/compiled_job.hpp"

namespace tpusim::exporter {

struct Exported {
  std::string source;
  std::string function;
  std::vector<std::string> compiler_warnings;  // what the TPU's compiler may refuse
  std::vector<std::string> other_warnings;
};

// Refuses, by its line, what Pallas cannot express.
Exported export_job(const driver::CompiledJob& compiled);

}  // namespace tpusim::exporter
