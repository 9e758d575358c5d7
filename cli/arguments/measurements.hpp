// The flags with which `validate` and `calibrate` choose measurements.
#pragma once

#include <string>
#include <vector>

#include "cli/arguments/command.hpp"
#include "studies/accuracy/measurements.hpp"

namespace tpusim::cli {

std::vector<Flag> measurement_flags();
// From the command's file, or else the shipped ones; narrowed by --chip and changed by --set.
std::vector<accuracy::Measurement> measurements_of(const Arguments& arguments);

}  // namespace tpusim::cli
