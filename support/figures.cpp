#include "support/figures.hpp"

#include <fmt/core.h>

#include <array>

namespace tpusim {
namespace {

std::string three_figures(double value) {
  return fmt::format("{:.{}f}", value, int{value < 9.995} + int{value < 99.95});
}

}  // namespace

std::string format_count(int64_t count) {
  std::string digits = std::to_string(count);
  const int64_t first_digit = count < 0 ? 1 : 0;
  for (int64_t at = std::ssize(digits) - 3; at > first_digit; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string format_time(double microseconds) {
  if (microseconds < 999.5) return three_figures(microseconds) + " µs";
  return microseconds < 999'500 ? three_figures(microseconds / 1e3) + " ms" : three_figures(microseconds / 1e6) + " s";
}

std::string format_metric(double value) {
  constexpr std::array prefixes{"", "k", "M", "G", "T", "P", "E"};
  size_t prefix = 0;
  for (; value >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) value /= 1000;
  return fmt::format("{} {}", value == 0 ? "0" : three_figures(value), prefixes[prefix]);
}

std::string format_share(double share) {
  return fmt::format("{:.{}f}%", 100 * share, share > 0 && share < 0.0995 ? 1 : 0);
}

std::string format_ratio(double value, double base) {
  if (base <= 0) return "-";
  const double ratio = value / base;
  return ratio < 0.1 ? fmt::format("{:.2g}x", ratio) : three_figures(ratio) + "x";
}

}  // namespace tpusim
