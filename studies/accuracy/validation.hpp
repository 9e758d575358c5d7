// Predicted against measured times, beside those of a plain roofline. docs/accuracy.md gives the document's fields.
#pragma once

#include <span>

#include "studies/accuracy/measurements.hpp"

namespace tpusim::accuracy {

Json validate_measurements(std::span<const Measurement> measurements);

}  // namespace tpusim::accuracy
