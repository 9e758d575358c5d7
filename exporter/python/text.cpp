#include "exporter/python/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "support/text.hpp"

namespace tpusim::exporter {
namespace {

// Python's keywords, and then the modules, built-ins and constants that the generated code and runtime/ refer to.
constexpr auto reserved_names = std::to_array<std::string_view>(
    {"False",   "None",   "True",     "and",    "as",         "assert",     "async",   "await",
     "break",   "class",  "continue", "def",    "del",        "elif",       "else",    "except",
     "finally", "for",    "from",     "global", "if",         "import",     "in",      "is",
     "lambda",  "not",    "nonlocal", "or",     "pass",       "raise",      "return",  "try",
     "while",   "with",   "yield",    "jax",    "jnp",        "lax",        "np",      "pl",
     "pltpu",   "P",      "float",    "int",    "len",        "print",      "range",   "tuple",
     "zip",     "INPUTS", "OUTPUTS",  "JOB",    "SystemExit", "ValueError", "OSError", "VMEM_LIMIT_BYTES"});

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_word_letter(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

struct Character {
  size_t bytes = 1;
  uint32_t code = 0;
  bool is_valid = true;
};

// Decodes UTF-8. A byte that begins no valid sequence is a character of its own.
Character first_character(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  if (lead < 0x80) return {1, lead};
  const Character broken{1, lead, false};
  const size_t bytes = lead >= 0xF0 ? 4 : (lead >= 0xE0 ? 3 : 2);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < bytes) return broken;
  uint32_t code = lead & (0x7FU >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xC0) != 0x80) return broken;
    code = code << 6 | (next & 0x3FU);
  }
  const bool is_overlong = code < (bytes == 4 ? 0x10000U : (bytes == 3 ? 0x800U : 0x80U));
  return is_overlong || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? broken : Character{bytes, code};
}

// Controls, and the marks that break a line or reverse its direction, with which an editor would show other code than
// Python reads.
bool is_invisible(uint32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x200B && code <= 0x200F) ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) || code == 0xFEFF;
}

// Puts a backslash before each of `guarded`, and spells out what cannot be seen, except for `kept`.
std::string escaped(std::string_view text, std::string_view guarded, std::string_view kept = "") {
  std::string result;
  while (!text.empty()) {
    const Character character = first_character(text);
    if (guarded.find(text.front()) != std::string_view::npos) result += '\\';
    if (kept.find(text.front()) != std::string_view::npos || (character.is_valid && !is_invisible(character.code))) {
      result += text.substr(0, character.bytes);
    } else {
      result +=
          character.code < 0x100 ? fmt::format("\\x{:02x}", character.code) : fmt::format("\\u{:04x}", character.code);
    }
    text.remove_prefix(character.bytes);
  }
  return result;
}

size_t token_length(std::string_view code) {
  size_t end = 1;
  if (code.front() == '"') {
    while (end < code.size() && code[end] != '"') end += code[end] == '\\' ? 2 : 1;
    return std::min(end + 1, code.size());
  }
  const auto continues_number = [&] {
    return is_digit(code.front()) &&
           (code[end] == '.' || (code[end - 1] == 'e' && (code[end] == '-' || code[end] == '+')));
  };
  while (is_word_letter(code.front()) && end < code.size() && (is_word_letter(code[end]) || continues_number())) ++end;
  return end;
}

}  // namespace

std::string identifier(std::string_view wanted) {
  std::string name(wanted);
  std::ranges::replace_if(
      name, [](char letter) { return !is_word_letter(letter); }, '_');
  // The module's own helpers begin with an underscore.
  if (name.empty() || is_digit(name.front()) || name.front() == '_') name.insert(0, "x");
  return std::ranges::count(reserved_names, name) > 0 ? name + "_" : name;
}

std::string take_name(std::string_view wanted, NameSet& taken) {
  const std::string base = identifier(wanted);
  std::string name = base;
  for (int number = 2; !taken.insert(name).second; ++number) name = fmt::format("{}_{}", base, number);
  return name;
}

std::string string_literal(std::string_view text) { return '"' + escaped(text, "\\\"") + '"'; }
std::string docstring_text(std::string_view text) { return escaped(text, "\\\"", "\n"); }
std::string comment_text(std::string_view text) { return escaped(text, ""); }

std::string float_literal(double number) {
  if (std::isnan(number)) return "jnp.nan";
  if (std::isinf(number)) return number > 0 ? "jnp.inf" : "-jnp.inf";
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string dtype_literal(DType dtype) {
  return fmt::format("jnp.{}{}", info(dtype).spellings[1], dtype == DType::boolean ? "_" : "");
}

std::string shape_and_dtype(const Type& type) {
  return fmt::format("jax.ShapeDtypeStruct({}, {})", tuple_of(type.shape), dtype_literal(type.dtype));
}

std::string tuple_of(const std::vector<std::string>& items) {
  return fmt::format("({}{})", join(items), items.size() == 1 ? "," : "");
}

std::string tuple_of(const Shape& shape) { return fmt::format("({}{})", join(shape), shape.size() == 1 ? "," : ""); }

std::vector<std::string_view> tokens_of(std::string_view code) {
  std::vector<std::string_view> tokens;
  for (; !code.empty(); code.remove_prefix(tokens.back().size())) tokens.push_back(code.substr(0, token_length(code)));
  return tokens;
}

}  // namespace tpusim::exporter
