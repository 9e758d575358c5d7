// How well predictions match measurements, for the terminal.
#pragma once

#include <string>

#include "studies/accuracy/calibration.hpp"
#include "studies/accuracy/validation.hpp"

namespace tpusim::cli {

std::string validation_text(const accuracy::Validation& validation);
std::string calibration_text(const accuracy::Calibration& calibration);

}  // namespace tpusim::cli
