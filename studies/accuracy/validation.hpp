// Predicted against measured times, beside those of a plain roofline. docs/accuracy.md gives the document's fields.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "studies/accuracy/measurements.hpp"
#include "studies/accuracy/scores.hpp"
#include "support/progress.hpp"

namespace tpusim::accuracy {

// Its times are in microseconds.
struct ValidatedRow : Outcome {
  double roofline = 0;
  std::string chip;
  std::string kernel;
  Settings tiling;
  std::set<std::string> number_formats;
  std::string source;
};

struct ScoredRows {
  std::string chip;  // each of these two is "" if the rows were not chosen by it
  std::string kernel;
  Scores simulated;
  Scores roofline;
  std::set<std::string> number_formats;
};

struct Validation {
  ScoredRows all;
  std::vector<ScoredRows> chips;
  std::vector<ScoredRows> groups;  // by chip and kernel
  std::vector<ValidatedRow> rows;
};

// There must be at least one measurement.
Validation validate_measurements(std::span<const Measurement> measurements, const Progress& progress = {});

// The document has no `rows` if the validation's were cleared.
Json to_json(const Validation& validation);

}  // namespace tpusim::accuracy
