// Splits source text into tokens, with Python's rules for indentation and line ends.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/syntax/sources.hpp"

namespace tpusim::compiler {

struct Token {
  enum class Kind : uint8_t { name, number, string, formatted_string, symbol, newline, indent, dedent, end };
  Kind kind = Kind::end;
  std::string text;  // for a newline, the comment before it
  Location location;

  // For symbols and words.
  [[nodiscard]] bool is(std::string_view word) const {
    return (kind == Kind::symbol || kind == Kind::name) && text[0] == word[0] && text == word;
  }
};

// `start` is the place of the text's first letter.
std::vector<Token> tokenize(std::string_view text, Location start, const Sources& sources);

}  // namespace tpusim::compiler
