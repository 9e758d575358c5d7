#include "cli/text/terminal.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "support/error.hpp"
#include "support/files.hpp"

namespace tpusim::cli {
namespace {

std::string styled_for(int descriptor, Style style, const std::string& text) {
  constexpr std::array codes{"1", "1;32", "1;31", "1;33"};
  const char* no_color = std::getenv("NO_COLOR");
  if (isatty(descriptor) == 0 || (no_color != nullptr && *no_color != '\0')) return text;
  return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<size_t>(style)], text);
}

std::string three_figures(double value) {
  return fmt::format("{:.{}f}", value, int{value < 9.995} + int{value < 99.95});
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    refuse("cannot write to standard output: {}", std::strerror(errno));
  }
}

void print_to(const std::optional<std::string>& file, std::string_view text) {
  if (file) {
    write_file(*file, text);
  } else {
    print(text);
  }
}

void print_problem(std::string_view severity, std::string_view message) {
  const Style style = severity == "error" ? Style::bad : Style::caution;
  const std::string label = styled_for(STDERR_FILENO, style, fmt::format("{}:", severity));
  std::fputs(fmt::format("{} {}\n", label, printable(message)).c_str(), stderr);
}

std::string printable(std::string_view text) {
  std::string safe(text);
  for (char& letter : safe) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
    if (is_control && letter != '\n') letter = letter == '\t' ? ' ' : '?';
  }
  return safe;
}

std::string styled(Style style, const std::string& text) { return styled_for(STDOUT_FILENO, style, printable(text)); }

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

std::string format_bar(double share) {
  constexpr int width = 20;
  std::string bar;
  for (int cell = 0; cell < width; ++cell) bar += cell < std::round(share * width) ? "█" : "·";
  return bar;
}

}  // namespace tpusim::cli
