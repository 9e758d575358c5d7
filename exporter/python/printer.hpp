// Lays out Python code: indentation, blank lines, long lines broken at their brackets, and comments with the source.
#pragma once

#include <string>
#include <string_view>

#include "exporter/python/code.hpp"

namespace tpusim::exporter {

class Printer {
 public:
  // The sources must outlive it.
  explicit Printer(const SourceTexts& sources) : sources_(sources) {}

  // `depth` counts levels of indentation.
  void line(int depth, std::string_view code);
  void verbatim(std::string_view text) { text_ += text; }
  // The source line as a comment, unless the last comment shows it already.
  void source(int depth, SourceLine source);
  void statement(int depth, const Statement& statement);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void items(int depth, std::string_view code);

  const SourceTexts& sources_;
  std::string text_;
  SourceLine shown_;
};

}  // namespace tpusim::exporter
