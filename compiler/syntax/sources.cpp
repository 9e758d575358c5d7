#include "compiler/syntax/sources.hpp"

#include <algorithm>

#include "compiler/limits.hpp"

namespace tpusim::compiler {

int Sources::add(SourceFile file) {
  if (file.text.size() > limits::source_bytes) {
    refuse("{} is larger than {} MiB, the limit for a kernel's source", file.name, limits::source_bytes >> 20);
  }
  if (file.text.starts_with("\xEF\xBB\xBF")) file.text.erase(0, 3);
  if (file.text.find('\n') == std::string::npos) std::ranges::replace(file.text, '\r', '\n');
  std::erase(file.text, '\r');
  files_.push_back(std::move(file));
  return static_cast<int>(files_.size()) - 1;
}

std::string Sources::describe(Location location) const {
  return fmt::format("{}:{}:{}", files_[location.file].name, location.line, location.column);
}

std::string Sources::quote(Location location, std::string_view message) const {
  constexpr size_t longest_quote = 200;
  std::string_view rest = files_[location.file].text;
  for (int line = 1; line < location.line; ++line) rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  std::string line(rest.substr(0, rest.find('\n')));
  std::ranges::replace_if(
      line, [](char letter) { return letter >= 0 && letter < ' '; }, ' ');

  std::string heading = fmt::format("{}: {}", describe(location), message);
  const size_t indent = line.find_first_not_of(' ');
  if (indent == std::string::npos || line.size() > longest_quote) return heading;
  const size_t caret = std::max<size_t>(location.column, indent + 1) - indent;
  return fmt::format("{}\n    {}\n    {:>{}}", heading, line.substr(indent), "^", caret);
}

}  // namespace tpusim::compiler
