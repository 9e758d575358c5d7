#include "exporter/python/printer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "exporter/python/text.hpp"
#include "support/text.hpp"

namespace tpusim::exporter {
namespace {

constexpr size_t line_width = 120;
constexpr size_t longest_quoted_source = 200;

std::string margin(int depth) { return std::string(4 * static_cast<size_t>(depth), ' '); }
bool fits(int depth, std::string_view code) { return margin(depth).size() + code.size() <= line_width; }

bool opens(std::string_view token) { return token == "(" || token == "[" || token == "{"; }
bool closes(std::string_view token) { return token == ")" || token == "]" || token == "}"; }

// What the longest pair of outermost brackets holds.
std::string_view longest_bracket(std::string_view code) {
  std::string_view longest;
  const char* begin = nullptr;
  int nesting = 0;
  for (const std::string_view token : tokens_of(code)) {
    if (opens(token) && nesting++ == 0) begin = token.data() + 1;
    if (!closes(token) || nesting == 0 || --nesting > 0) continue;
    const std::string_view inside(begin, token.data() - begin);
    if (inside.size() >= longest.size()) longest = inside;
  }
  return longest;
}

std::vector<std::string_view> split_at_commas(std::string_view code) {
  std::vector<std::string_view> parts;
  const char* begin = code.data();
  int nesting = 0;
  bool in_parameters = false;  // of a lambda
  for (const std::string_view token : tokens_of(code)) {
    nesting += opens(token) ? 1 : (closes(token) ? -1 : 0);
    if (nesting == 0 && (token == "lambda" || token == ":")) in_parameters = token == "lambda";
    if (nesting > 0 || in_parameters || token != ",") continue;
    parts.push_back(trimmed({begin, static_cast<size_t>(token.data() - begin)}));
    begin = token.data() + 1;
  }
  parts.push_back(trimmed(code.substr(begin - code.data())));
  return parts;
}

bool is_function(const Statement& statement) { return statement.has_body && !statement.text.starts_with("for "); }

}  // namespace

void Printer::line(int depth, std::string_view code) {
  const std::string_view inside = fits(depth, code) ? "" : longest_bracket(code);
  if (inside.empty()) {
    text_ += fmt::format("{}{}\n", code.empty() ? "" : margin(depth), code);
    return;
  }
  const auto begin = static_cast<size_t>(inside.data() - code.data());
  line(depth, code.substr(0, begin));
  items(depth + 1, inside);
  line(depth, code.substr(begin + inside.size()));
}

// The inside of brackets: on one line, or an item on each. Short items, such as the numbers of a table, share lines.
void Printer::items(int depth, std::string_view code) {
  constexpr size_t longest_sharing = 24;
  const std::vector<std::string_view> parts = split_at_commas(code);
  if (fits(depth, code) || parts.size() == 1) return line(depth, code);
  const bool share = std::ranges::all_of(parts, [](std::string_view part) { return part.size() <= longest_sharing; });
  std::string filled;
  for (const std::string_view part : parts) {
    if (part.empty()) continue;
    if (!filled.empty() && (!share || !fits(depth, fmt::format("{} {},", filled, part))))
      line(depth, std::exchange(filled, ""));
    filled += fmt::format("{}{},", filled.empty() ? "" : " ", part);
  }
  line(depth, filled);
}

void Printer::source(int depth, SourceLine source) {
  if (source.line == 0 || source == std::exchange(shown_, source)) return;
  const std::string file = std::filesystem::path(sources_.files[source.file]).filename();
  const std::string_view text = trimmed(sources_.at(source)).substr(0, longest_quoted_source);
  const std::string comment = fmt::format("{}:{}{}{}", file, source.line, text.empty() ? "" : ": ", text);
  text_ += fmt::format("{}# {}\n", margin(depth), comment_text(comment));
}

void Printer::statement(int depth, const Statement& statement) {
  for (const SourceLine line : statement.sources) source(depth, line);
  std::string_view header = statement.text;
  if (const size_t end = header.find('\n'); end != std::string_view::npos) {
    line(depth, header.substr(0, end));
    header.remove_prefix(end + 1);
  }
  constexpr std::string_view keyword = "return ";
  const bool returns_tuple =
      header.starts_with("return (") && longest_bracket(header).size() + keyword.size() + 2 == header.size();
  const bool is_bare = returns_tuple && fits(depth, header) && split_at_commas(longest_bracket(header)).size() > 1 &&
                       !header.ends_with(",)");
  line(depth, is_bare ? fmt::format("{}{}", keyword, longest_bracket(header)) : std::string(header));
  if (statement.has_body && statement.body.empty()) line(depth + 1, "pass");
  for (size_t i = 0; i < statement.body.size(); ++i) {
    if (i > 0 && (is_function(statement.body[i]) || is_function(statement.body[i - 1]))) line(0, "");
    this->statement(depth + 1, statement.body[i]);
  }
}

}  // namespace tpusim::exporter
