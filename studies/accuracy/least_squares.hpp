// A Levenberg-Marquardt search for a few positive figures, whose residuals change in jumps and are costly to evaluate.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace tpusim::accuracy {

// A figure and its plausible values.
struct Unknown {
  std::string_view key;
  double low = 0;
  double high = 0;
  bool is_integer = false;
};

using Residuals = std::function<std::vector<double>(const std::vector<double>& values)>;

// Starts in the middle of each range, so the result does not depend on any earlier fit. Residuals are relative errors;
// a large one counts by its size and not its square, and a figure that they hardly depend on stays near the middle.
std::vector<double> minimise(std::span<const Unknown> unknowns, const Residuals& residuals);

}  // namespace tpusim::accuracy
