// Refits a chip's fitted figures to measurements.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "studies/accuracy/least_squares.hpp"
#include "studies/accuracy/measurements.hpp"
#include "studies/accuracy/scores.hpp"

namespace tpusim::accuracy {

struct CalibrationOptions {
  std::vector<std::string> figures;  // by default, those that the chip marks as fitted
  int folds = 3;                     // each sweep is left out of one of this many further fits; 0 for none
  std::function<void(const std::string&)> on_progress;
};

struct Calibration {
  Chip original;
  driver::ChipDescription chip;
  std::vector<Unknown> fitted;
  std::vector<double> found;  // by the search; the chip takes only those that gain enough
  Scores before;
  Scores after;
  std::optional<Scores> left_out;
};

std::span<const Unknown> fittable_figures();

// The measurements must be of one chip.
Calibration calibrate(std::span<const Measurement> measurements, const CalibrationOptions& options);

// docs/accuracy.md gives the keys.
Json to_json(const Calibration& calibration);

}  // namespace tpusim::accuracy
