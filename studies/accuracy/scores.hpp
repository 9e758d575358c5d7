// How well predicted times agree with measured ones.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "support/json.hpp"

namespace tpusim::accuracy {

struct Outcome {
  std::string sweep;
  double measured = 0;
  double predicted = 0;

  [[nodiscard]] double error() const { return predicted / measured - 1; }
};

struct Scores {
  int rows = 0;
  double median_error = 0;  // of the errors' magnitudes
  double p90_error = 0;
  // The rest are over the sweeps of three rows or more, and empty if there is none.
  std::optional<double> rank_correlation;  // the mean of Spearman's
  std::optional<double> mean_regret;       // how much slower the predicted winner really was than the best
  std::optional<double> worst_regret;
};

// There must be at least one outcome.
Scores score(std::span<const Outcome> outcomes);
Json to_json(const Scores& scores);

}  // namespace tpusim::accuracy
