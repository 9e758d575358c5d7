// Reads the words, numbers and text of assembly, one line at a time, and knows where it is.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "isa/type.hpp"
#include "support/error.hpp"

namespace tpusim::assembler {

struct Place {
  size_t offset = 0;
  int line = 1;
};

// Every method skips blanks first. Those that return a plain value refuse when it is not there.
class Scanner {
 public:
  // The text must outlive the scanner, and any word that it returns.
  Scanner(std::string_view text, std::string file_name);

  // Moves past comments and line ends. False at the end of the file.
  bool skip_empty_lines();
  bool at_line_end();
  void expect_line_end();

  Place place();
  void go_back(Place place) { place_ = place; }

  char peek();
  bool accept(std::string_view symbol);
  void expect(std::string_view symbol);
  bool accept_word(std::string_view wanted);

  // Empty if no word comes next.
  std::string_view word();
  // A word, or any text in quotes. `what` says what it names.
  std::string name(std::string_view what);
  std::string text();
  bool at_number();
  std::variant<int64_t, double> number();
  double real();
  int64_t integer(int64_t lowest = INT32_MIN, int64_t highest = UINT32_MAX);
  // "[8, 128]"
  Shape shape();
  bool at_type();
  Type type();

  [[noreturn]] void fail(Place where, const std::string& message, ErrorKind kind = ErrorKind::input) const;
  [[noreturn]] void fail_expecting(std::string_view wanted);

  // Runs a check whose refusal names no place.
  template <typename Check>
  auto check_at(Place where, Check check) const {
    try {
      return check();
    } catch (const Error& error) {
      fail(where, error.what(), error.kind());
    }
  }

 private:
  [[nodiscard]] std::string_view rest() const { return text_.substr(place_.offset); }
  char escaped_letter();
  double nan_payload();

  std::string_view text_;
  std::string file_name_;
  Place place_;
};

// The enumerator that `word` spells, given the keywords in the order of the enumeration.
template <typename Enum>
std::optional<Enum> keyword_value(std::span<const std::string_view> keywords, std::string_view word) {
  const auto found = std::ranges::find(keywords, word);
  return found == keywords.end() ? std::nullopt : std::optional(static_cast<Enum>(found - keywords.begin()));
}

}  // namespace tpusim::assembler
