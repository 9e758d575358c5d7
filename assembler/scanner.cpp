#include "assembler/scanner.hpp"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <vector>

#include "isa/listing.hpp"

namespace tpusim::assembler {
namespace {

constexpr std::string_view line_ends = "\r\n";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

template <typename Integer>
std::optional<Integer> parse_integer(std::string_view digits, int base) {
  Integer value = 0;
  const char* end = std::to_address(digits.end());
  const auto [stop, error] = std::from_chars(std::to_address(digits.begin()), end, value, base);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

// Digits, with whatever clings to them, so that "12ab" is one bad number.
size_t number_length(std::string_view text) {
  const auto is_exponent_sign = [&](size_t at) {
    return at > 0 && (text[at] == '+' || text[at] == '-') && (text[at - 1] == 'e' || text[at - 1] == 'E');
  };
  size_t length = 0;
  while (length < text.size() && (continues_word(text[length]) || is_exponent_sign(length))) ++length;
  return length;
}

}  // namespace

Scanner::Scanner(std::string_view text, std::string file_name) : text_(text), file_name_(std::move(file_name)) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text_.starts_with(byte_order_mark)) text_.remove_prefix(byte_order_mark.size());
}

Place Scanner::place() {
  place_.offset = std::min(text_.find_first_not_of(" \t", place_.offset), text_.size());
  return place_;
}

char Scanner::peek() { return place().offset < text_.size() ? text_[place_.offset] : '\n'; }

bool Scanner::at_line_end() { return std::string_view("#;\r\n").find(peek()) != std::string_view::npos; }

void Scanner::expect_line_end() {
  if (!at_line_end()) fail_expecting("the end of the line");
}

bool Scanner::skip_empty_lines() {
  while (at_line_end()) {
    place_.offset = std::min(text_.find_first_of(line_ends, place_.offset), text_.size());
    if (rest().empty()) return false;
    place_.offset += rest().starts_with("\r\n") ? 2 : 1;
    ++place_.line;
  }
  return true;
}

bool Scanner::accept(std::string_view symbol) {
  place();
  if (!rest().starts_with(symbol)) return false;
  place_.offset += symbol.size();
  return true;
}

void Scanner::expect(std::string_view symbol) {
  if (!accept(symbol)) fail_expecting(fmt::format("'{}'", symbol));
}

std::string_view Scanner::word() {
  if (!starts_word(peek())) return {};
  const std::string_view from = rest();
  const std::string_view found(from.begin(), std::ranges::find_if_not(from, continues_word));
  place_.offset += found.size();
  return found;
}

bool Scanner::accept_word(std::string_view wanted) {
  const Place start = place();
  if (word() == wanted) return true;
  go_back(start);
  return false;
}

std::string Scanner::name(std::string_view what) {
  if (peek() == '"') return text();
  if (!starts_word(peek())) fail_expecting(fmt::format("the name of {}", what));
  return std::string(word());
}

std::string Scanner::text() {
  const Place start = place();
  if (!accept("\"")) fail_expecting("text in double quotes");
  std::string read;
  for (;;) {
    if (rest().empty() || rest()[0] == '\n' || rest()[0] == '\r') fail(start, "this text has no closing quote");
    const char letter = text_[place_.offset++];
    if (letter == '"') return read;
    read += letter == '\\' ? escaped_letter() : letter;
  }
}

char Scanner::escaped_letter() {
  constexpr std::string_view escapes = "nt\"\\";
  constexpr std::string_view meanings = "\n\t\"\\";
  const std::string_view code = rest().substr(0, 3);
  if (const size_t found = code.empty() ? std::string_view::npos : escapes.find(code[0]);
      found != std::string_view::npos) {
    ++place_.offset;
    return meanings[found];
  }
  const auto byte = code.size() == 3 && code[0] == 'x' ? parse_integer<uint8_t>(code.substr(1), 16) : std::nullopt;
  if (!byte) fail({place_.offset - 1, place_.line}, R"(unknown escape; use \n, \t, \", \\ or \x and two hex digits)");
  place_.offset += code.size();
  return static_cast<char>(*byte);
}

bool Scanner::at_number() {
  const Place start = place();
  const char first = peek();
  const bool found =
      is_digit(first) || first == '-' || first == '+' || first == '.' || accept_word("inf") || accept_word("nan");
  go_back(start);
  return found;
}

std::variant<int64_t, double> Scanner::number() {
  const Place start = place();
  if (accept_word("nan")) return accept("(") ? nan_payload() : std::numeric_limits<double>::quiet_NaN();
  const std::string sign = accept("-") ? "-" : "";
  if (sign.empty()) accept("+");
  if (!is_digit(peek()) && peek() != '.' && !rest().starts_with("inf")) fail_expecting("a number");
  const std::string_view digits = rest().substr(0, number_length(rest()));
  place_.offset += digits.size();

  const bool is_hex = digits.starts_with("0x");
  if (is_hex || std::ranges::all_of(digits, is_digit)) {
    const auto value = parse_integer<int64_t>(sign + std::string(digits.substr(is_hex ? 2 : 0)), is_hex ? 16 : 10);
    if (!value) fail(start, "this is not an integer of at most 64 bits");
    return *value;
  }
  const std::string spelled = sign + std::string(digits);
  char* stop = nullptr;
  const double value = std::strtod(spelled.c_str(), &stop);
  if (*stop != '\0') fail(start, "this is not a number; write one like 12, 0x1f, -0.5, 1e-6 or inf");
  return value;
}

double Scanner::nan_payload() {
  const Place start = place();
  expect("0x");
  const std::string_view digits = rest().substr(0, number_length(rest()));
  const auto value = std::bit_cast<double>(parse_integer<uint64_t>(digits, 16).value_or(0));
  if (!std::isnan(value)) fail(start, "these are not the 64 bits of a NaN; write plain nan");
  place_.offset += digits.size();
  expect(")");
  return value;
}

double Scanner::real() {
  return std::visit([](auto value) { return static_cast<double>(value); }, number());
}

int64_t Scanner::integer(int64_t lowest, int64_t highest) {
  const Place start = place();
  const auto read = number();
  const auto* value = std::get_if<int64_t>(&read);
  if (value == nullptr || *value < lowest || *value > highest) {
    fail(start, fmt::format("expected an integer from {} to {}", lowest, highest));
  }
  return *value;
}

Shape Scanner::shape() {
  const Place start = place();
  expect("[");
  Shape read;
  while (!accept("]")) {
    if (!read.empty() && !accept(",")) fail_expecting("',' or ']'");
    read.push_back(integer(1, max_dimension));
    check_at(start, [&] { check_shape(read); });
  }
  return read;
}

bool Scanner::at_type() {
  const Place start = place();
  const bool found = !word().empty() && rest().starts_with('[');
  go_back(start);
  return found;
}

Type Scanner::type() {
  const Place start = place();
  const std::string_view spelled = word();
  if (spelled.empty()) fail_expecting("a type, such as f32[8, 128]");
  if (const std::optional<DType> dtype = parse_dtype(spelled)) return {*dtype, shape()};
  std::vector<std::string> known;
  known.reserve(dtype_table.size());
  for (const DTypeInfo& row : dtype_table) known.emplace_back(tpusim::name(row.dtype));
  fail(start, fmt::format("unknown element type '{}'; {}", spelled, suggest(spelled, known)));
}

void Scanner::fail(Place where, const std::string& message, ErrorKind kind) const {
  const std::string_view before = text_.substr(0, where.offset);
  const std::string_view in_line = before.substr(before.find_last_of(line_ends) + 1);
  const auto column = 1 + std::ranges::count_if(in_line, [](char letter) { return (letter & 0xC0) != 0x80; });
  throw Error(kind, fmt::format("{}:{}:{}: {}", file_name_, where.line, column, message));
}

void Scanner::fail_expecting(std::string_view wanted) {
  constexpr size_t most_shown = 24;
  if (at_line_end()) fail(place_, fmt::format("expected {} before the line ends", wanted));
  const std::string_view found = rest().substr(0, std::min(rest().find_first_of(" \t\r\n"), most_shown));
  fail(place_, fmt::format("expected {}, not {}", wanted, spell_text(found)));
}

}  // namespace tpusim::assembler
