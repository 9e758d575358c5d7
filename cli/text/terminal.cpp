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

std::string format_bar(double share) {
  constexpr int width = 20;
  std::string bar;
  for (int cell = 0; cell < width; ++cell) bar += cell < std::round(share * width) ? "█" : "·";
  return bar;
}

}  // namespace tpusim::cli
