#include "studies/accuracy/scores.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <vector>

namespace tpusim::accuracy {
namespace {

constexpr size_t fewest_to_rank = 3;

// The rank of each row's time, less the mean rank. Equal times share a rank.
std::vector<double> ranks(const std::vector<Outcome>& sweep, double Outcome::*time) {
  std::vector<double> centred;
  for (const Outcome& one : sweep) {
    const auto faster = std::ranges::count_if(sweep, [&](const Outcome& other) { return other.*time < one.*time; });
    const auto slower = std::ranges::count_if(sweep, [&](const Outcome& other) { return other.*time > one.*time; });
    centred.push_back(static_cast<double>(faster - slower) / 2);
  }
  return centred;
}

double rank_correlation(const std::vector<Outcome>& sweep) {
  const std::vector<double> a = ranks(sweep, &Outcome::measured);
  const std::vector<double> b = ranks(sweep, &Outcome::predicted);
  const auto dot = [](const auto& x, const auto& y) { return std::inner_product(x.begin(), x.end(), y.begin(), 0.0); };
  const double spread = std::sqrt(dot(a, a) * dot(b, b));
  return spread > 0 ? dot(a, b) / spread : 0;
}

// How much slower the predicted winner really was than the best. Of rows predicted equal, the slowest is taken.
double regret(const std::vector<Outcome>& sweep) {
  const auto picked =
      std::ranges::min_element(sweep, {}, [](const Outcome& one) { return std::pair(one.predicted, -one.measured); });
  return picked->measured / std::ranges::min_element(sweep, {}, &Outcome::measured)->measured - 1;
}

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

Scores score(std::span<const Outcome> outcomes) {
  std::vector<double> errors;
  std::map<std::string, std::vector<Outcome>> sweeps;
  for (const Outcome& outcome : outcomes) {
    errors.push_back(std::abs(outcome.error()));
    sweeps[outcome.sweep].push_back(outcome);
  }
  std::ranges::sort(errors);
  const size_t rows = errors.size();
  Scores scores{static_cast<int>(rows), (errors[(rows - 1) / 2] + errors[rows / 2]) / 2, errors[rows * 9 / 10]};

  std::vector<double> correlations;
  std::vector<double> regrets;
  for (const auto& [name, sweep] : sweeps) {
    if (sweep.size() < fewest_to_rank) continue;
    correlations.push_back(rank_correlation(sweep));
    regrets.push_back(regret(sweep));
  }
  if (regrets.empty()) return scores;
  scores.rank_correlation = mean(correlations);
  scores.mean_regret = mean(regrets);
  scores.worst_regret = std::ranges::max(regrets);
  return scores;
}

Json to_json(const Scores& scores) {
  constexpr double decimals = 1e4;
  const auto rounded = [](std::optional<double> value) {
    return value ? Json(std::round(*value * decimals) / decimals) : Json();
  };
  return {{"rows", scores.rows},
          {"median_error", rounded(scores.median_error)},
          {"p90_error", rounded(scores.p90_error)},
          {"rank_correlation", rounded(scores.rank_correlation)},
          {"mean_regret", rounded(scores.mean_regret)},
          {"worst_regret", rounded(scores.worst_regret)}};
}

}  // namespace tpusim::accuracy
