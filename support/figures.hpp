// How figures read in words and tables.
#pragma once

#include <cstdint>
#include <string>

namespace tpusim {

// part / whole, or 0 if the whole is 0.
template <typename Part, typename Whole>
double share_of(Part part, Whole whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

// "1,234,567"
std::string format_count(int64_t count);
// "61.2 µs", "5.02 ms"
std::string format_time(double microseconds);
// "17.2 G", to go before a unit
std::string format_metric(double value);
// "71%", "2.4%"
std::string format_share(double share);
// "1.25x", or "-" against zero
std::string format_ratio(double value, double base);

}  // namespace tpusim
