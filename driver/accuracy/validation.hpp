// Predicted against measured times, beside those of a plain roofline. docs/accuracy.md gives the document's fields.
#pragma once

#include <span>

#include "driver/accuracy/measurements.hpp"

namespace tpusim::driver {

Json validate_measurements(std::span<const Measurement> measurements);

}  // namespace tpusim::driver
