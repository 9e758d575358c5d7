// How far to trust a run's time, from the validation of the shipped measurements.
#pragma once

#include <set>
#include <string>

#include "driver/job/compiled_job.hpp"

namespace tpusim::driver {

// The types of the tensors that are not integer tables, and "highest precision" if a product has it.
std::set<std::string> number_formats_of(const CompiledJob& compiled);

// The report's `trust`.
Json trust_of(const CompiledJob& compiled);

}  // namespace tpusim::driver
