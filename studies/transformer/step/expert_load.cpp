#include "studies/transformer/step/expert_load.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tpusim::transformer {
namespace {

// The mean of the largest of `count` standard normal numbers.
double expected_maximum(double count) {
  constexpr int steps_per_unit = 16;
  const auto all_below = [&](double z) { return std::pow(std::erfc(-z / std::numbers::sqrt2) / 2, count); };
  double mean = 0;
  for (int step = -6 * steps_per_unit; step < 6 * steps_per_unit; ++step) {
    const double low = static_cast<double>(step) / steps_per_unit;
    const double high = low + (1.0 / steps_per_unit);
    mean += (low + high) / 2 * (all_below(high) - all_below(low));
  }
  return mean;
}

}  // namespace

std::vector<int32_t> ExpertLoad::group_sizes() const {
  std::vector<int32_t> sizes(experts);
  const int64_t each = rows / experts;
  for (int64_t group = 0; group < experts; ++group)
    sizes[group] = static_cast<int32_t>(each + (group < rows % experts ? 1 : 0));
  const auto deviation = static_cast<int32_t>(std::sqrt(each - 1));
  sizes.front() = static_cast<int32_t>(int64_t{sizes.front()} - deviation);
  sizes.back() = static_cast<int32_t>(int64_t{sizes.back()} + deviation);
  return sizes;
}

ExpertLoad expert_load(const Experts& experts, double tokens, int64_t chips) {
  const auto all = static_cast<double>(experts.count);
  const auto chosen = static_cast<double>(experts.chosen);
  const double share = 1 / static_cast<double>(chips);
  const double local = all / static_cast<double>(chips);
  // A token's choices are drawn without replacement, so the number that fall on one chip is hypergeometric. What one
  // chip gains the others lose, so the loads lie as far apart as independent ones with this variance would.
  const double variance = tokens * chosen * share * (all - chosen) / std::max(all - 1, 1.0);
  const double busiest = (tokens * chosen * share) + (std::sqrt(variance) * expected_maximum(1 / share));
  const double rows = std::clamp(std::round(busiest), 1.0, std::min(tokens * std::min(chosen, local), 0x1p60));
  const double touched = local * (1 - std::pow(1 - (rows / tokens / local), tokens));
  return {std::llround(rows), std::llround(std::clamp(touched, 1.0, rows))};
}

}  // namespace tpusim::transformer
