#include "support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

namespace tpusim {
namespace {

struct ShownBytes {
  std::string text;
  double bytes;  // what the text says, after rounding
};

ShownBytes show_bytes(int64_t bytes, int more_digits) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  auto amount = static_cast<double>(bytes);
  int unit = 0;
  for (; amount >= 1024 && unit + 1 < std::ssize(units); ++unit) amount /= 1024;
  const int digits = (amount < 100 ? 2 : 1) + more_digits;
  const std::string number = fmt::format("{:.{}f}", amount, unit == 0 ? 0 : digits);
  return {number + " " + units[unit], std::ldexp(std::stod(number), 10 * unit)};
}

}  // namespace

std::string join(std::span<const std::string> words, std::string_view separator) {
  return fmt::format("{}", fmt::join(words, separator));
}

std::string join(std::span<const int64_t> numbers, std::string_view separator) {
  return fmt::format("{}", fmt::join(numbers, separator));
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lowered;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::string format_bytes(int64_t bytes) { return show_bytes(bytes, 0).text; }

std::string format_bytes_beside(int64_t bytes, int64_t other) {
  constexpr int most_digits = 12;
  int more = 0;
  while (bytes != other && more < most_digits && show_bytes(bytes, more).bytes == show_bytes(other, more).bytes) ++more;
  return show_bytes(bytes, more).text;
}

}  // namespace tpusim
