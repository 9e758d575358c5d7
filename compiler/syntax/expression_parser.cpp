#include "compiler/syntax/expression_parser.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <utility>

namespace tpusim::compiler {
namespace {

// By level, from the loosest to the tightest. The empty one is that of `not` and the comparisons.
constexpr std::array<std::array<std::string_view, 5>, 9> binary_operators{
    {{"or"}, {"and"}, {}, {"|"}, {"^"}, {"&"}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "//", "%", "@"}}};
constexpr int comparison_level = 2;
constexpr std::array<std::string_view, 6> comparisons{"==", "!=", "<", "<=", ">", ">="};

// -1 if it is no binary operator.
int level_of(const Token& token) {
  for (int level = 0; level < std::ssize(binary_operators); ++level) {
    for (const std::string_view symbol : binary_operators[level]) {
      if (symbol.empty()) break;
      if (token.is(symbol)) return level;
    }
  }
  return -1;
}

constexpr std::array<std::string_view, 19> reserved_words{
    "and", "or",     "not",  "in",     "is",     "if",    "elif",     "else",   "for", "while",
    "def", "return", "pass", "assert", "import", "break", "continue", "lambda", "with"};

std::string too_deep() {
  return fmt::format("this nests more than {} deep; give its parts names", limits::syntax_depth);
}

}  // namespace

bool is_reserved(std::string_view word) { return std::ranges::find(reserved_words, word) != reserved_words.end(); }

const Token& ExpressionParser::next() {
  const Token& token = peek();
  ++position_;
  return token;
}

bool ExpressionParser::accept(std::string_view text) {
  if (!at(text)) return false;
  next();
  return true;
}

void ExpressionParser::expect(std::string_view text) {
  if (!accept(text)) expected(fmt::format("'{}'", text));
}

std::string ExpressionParser::expect_name() {
  if (peek().kind != Token::Kind::name || is_reserved(peek().text)) expected("a name");
  return next().text;
}

void ExpressionParser::expected(std::string_view what) const {
  std::string found = fmt::format("'{}'", peek().text.substr(0, 40));
  if (peek().kind == Token::Kind::newline) found = "the end of the line";
  if (peek().kind == Token::Kind::indent) found = "an indented line";
  if (peek().kind == Token::Kind::dedent) found = "the end of the block";
  if (peek().kind == Token::Kind::end) found = "the end of the file";
  fail(peek().location, fmt::format("expected {}, but found {}", what, found));
}

Expression ExpressionParser::make(Expression::Kind kind, Location location, std::string text,
                                  std::vector<Expression> parts) const {
  Expression made{kind, location, std::move(text), std::move(parts)};
  for (const Expression& part : made.parts) made.depth = std::max(made.depth, part.depth + 1);
  if (made.depth > limits::syntax_depth) fail(location, too_deep());
  return made;
}

Expression ExpressionParser::expression() {
  const bool outer = std::exchange(in_is_operator_, true);
  Expression parsed = conditional();
  in_is_operator_ = outer;
  return parsed;
}

Expression ExpressionParser::expression_before_in() {
  const bool outer = std::exchange(in_is_operator_, false);
  Expression parsed = conditional();
  in_is_operator_ = outer;
  return parsed;
}

Expression ExpressionParser::expression_list() {
  const Location start = peek().location;
  std::vector<Expression> elements = parts_of(expression());
  if (!at(",")) return std::move(elements.front());
  while (accept(",") && !at("=") && peek().kind != Token::Kind::newline) elements.push_back(expression());
  return make(Expression::Kind::list, start, "", std::move(elements));
}

Expression ExpressionParser::loop_target() {
  const Location start = peek().location;
  std::vector<Expression> elements = parts_of(expression_before_in());
  if (!at(",")) return std::move(elements.front());
  while (accept(",")) elements.push_back(expression_before_in());
  return make(Expression::Kind::list, start, "", std::move(elements));
}

Expression ExpressionParser::optional_type() {
  Expression type = binary(0);
  if (!at("if")) return type;
  const Location location = next().location;
  Expression condition = binary(0);
  Expression otherwise = accept("else") ? expression() : none();
  return make(Expression::Kind::conditional, location, "",
              parts_of(std::move(condition), std::move(type), std::move(otherwise)));
}

Expression ExpressionParser::conditional() {
  if (++nesting_ > limits::syntax_depth) fail(peek().location, too_deep());
  Expression value = binary(0);
  if (at("if")) {
    const Location location = next().location;
    Expression condition = binary(0);
    expect("else");
    value = make(Expression::Kind::conditional, location, "",
                 parts_of(std::move(condition), std::move(value), conditional()));
  }
  --nesting_;
  return value;
}

// Takes the operators of this level and the tighter ones.
Expression ExpressionParser::binary(int level) {
  Expression left = level <= comparison_level ? negation() : unary();
  for (int found = level_of(peek()); found >= level; found = level_of(peek())) {
    const Token& symbol = next();
    left = make(Expression::Kind::binary, symbol.location, symbol.text, parts_of(std::move(left), binary(found + 1)));
  }
  return left;
}

Expression ExpressionParser::negation() {
  std::vector<Location> nots;
  while (at("not")) nots.push_back(next().location);
  Expression value = comparison();
  for (const Location location : nots)
    value = make(Expression::Kind::unary, location, "not", parts_of(std::move(value)));
  return value;
}

Expression ExpressionParser::comparison() {
  Expression first = binary(comparison_level + 1);
  std::vector<Expression> links;
  while (true) {
    const Location location = peek().location;
    const std::string symbol = comparison_operator();
    if (symbol.empty()) break;
    links.push_back(make(Expression::Kind::unary, location, symbol, parts_of(binary(comparison_level + 1))));
  }
  if (links.empty()) return first;
  const Location location = links.front().location;
  links.insert(links.begin(), std::move(first));
  return make(Expression::Kind::comparison, location, "", std::move(links));
}

std::string ExpressionParser::comparison_operator() {
  for (const std::string_view symbol : comparisons) {
    if (accept(symbol)) return std::string(symbol);
  }
  if (accept("is")) return accept("not") ? "is not" : "is";
  if (in_is_operator_ && accept("in")) return "in";
  return at("in", 1) && accept("not") && accept("in") ? "not in" : "";
}

Expression ExpressionParser::unary() {
  if (++nesting_ > limits::syntax_depth) fail(peek().location, too_deep());
  Expression value;
  if (at("-") || at("+") || at("~")) {
    const Token& symbol = next();
    value = make(Expression::Kind::unary, symbol.location, symbol.text, parts_of(unary()));
  } else {
    value = postfix();
    if (at("**")) {
      const Location location = next().location;
      value = make(Expression::Kind::binary, location, "**", parts_of(std::move(value), unary()));
    }
  }
  --nesting_;
  return value;
}

Expression ExpressionParser::postfix() {
  const Location start = peek().location;
  Expression value = atom();
  while (at("(") || at("[") || at(".")) {
    std::vector<Expression> parts = parts_of(std::move(value));
    if (accept("(")) {
      separated(")", [&] { parts.push_back(argument()); });
      value = make(Expression::Kind::call, start, "", std::move(parts));
    } else if (accept("[")) {
      separated("]", [&] { parts.push_back(index()); });
      value = make(Expression::Kind::subscript, start, "", std::move(parts));
    } else {
      const Location dot = next().location;
      value = make(Expression::Kind::attribute, dot, expect_name(), std::move(parts));
    }
  }
  return value;
}

Expression ExpressionParser::argument() {
  if (!at("=", 1)) return expression();
  const Location start = peek().location;
  const std::string name = expect_name();
  next();
  return make(Expression::Kind::keyword, start, name, parts_of(expression()));
}

Expression ExpressionParser::index() {
  const Location start = peek().location;
  const auto bound = [&] { return at(":") || at(",") || at("]") ? none() : expression(); };
  Expression first = at(":") ? none() : expression();
  if (!accept(":")) return first;
  Expression stop = bound();
  return make(Expression::Kind::slice, start, "",
              parts_of(std::move(first), std::move(stop), accept(":") ? bound() : none()));
}

Expression ExpressionParser::atom() {
  const Token& token = peek();
  if (token.kind == Token::Kind::number) return number();
  if (token.kind == Token::Kind::string || token.kind == Token::Kind::formatted_string) return strings();
  if (accept("(")) return bracketed(token.location, ")");
  if (accept("[")) return bracketed(token.location, "]");
  if (accept("...")) return make(Expression::Kind::ellipsis, token.location);
  if (at("None") || at("True") || at("False")) {
    Expression literal = none();
    if (next().text != "None") literal.literal = token.text == "True";
    return literal;
  }
  if (token.kind != Token::Kind::name || is_reserved(token.text)) expected("a value");
  return make(Expression::Kind::name, token.location, next().text);
}

Expression ExpressionParser::bracketed(Location start, std::string_view closer) {
  if (accept(closer)) return make(Expression::Kind::list, start);
  std::vector<Expression> parts = parts_of(expression());
  if (at("for")) {
    while (accept("for")) {
      parts.push_back(loop_target());
      expect("in");
      parts.push_back(binary(0));
      parts.push_back(accept("if") ? expression() : none());
    }
    expect(closer);
    return make(Expression::Kind::comprehension, start, "", std::move(parts));
  }
  if (closer == ")" && accept(")")) return std::move(parts.front());
  if (!at(closer) && !accept(",")) expected(fmt::format("',' or '{}'", closer));
  separated(closer, [&] { parts.push_back(expression()); });
  return make(Expression::Kind::list, start, "", std::move(parts));
}

Expression ExpressionParser::number() {
  Expression literal = none();
  std::string text = next().text;
  std::erase(text, '_');
  const char* const end = text.c_str() + text.size();
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (is_hexadecimal || text.find_first_of(".eE") == std::string::npos) {
    int64_t integer = 0;
    const auto parsed =
        std::from_chars(text.c_str() + (is_hexadecimal ? 2 : 0), end, integer, is_hexadecimal ? 16 : 10);
    if (parsed.ec != std::errc() || parsed.ptr != end) fail(literal.location, "this is not an integer of 64 bits");
    literal.literal = integer;
  } else {
    char* stop = nullptr;
    literal.literal = std::strtod(text.c_str(), &stop);
    if (stop != end) fail(literal.location, "this is not a number");
  }
  return literal;
}

// Strings that stand side by side are one.
Expression ExpressionParser::strings() {
  const Location start = peek().location;
  std::vector<Expression> pieces;
  while (peek().kind == Token::Kind::string || peek().kind == Token::Kind::formatted_string) {
    const Token& token = next();
    if (token.kind == Token::Kind::formatted_string) {
      split_formatted(token, pieces);
    } else {
      pieces.push_back({.location = token.location, .literal = token.text});
    }
  }
  if (pieces.size() == 1) return std::move(pieces.front());
  return make(Expression::Kind::formatted, start, "", std::move(pieces));
}

void ExpressionParser::split_formatted(const Token& token, std::vector<Expression>& pieces) const {
  const std::string& text = token.text;
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_doubled = (text[i] == '{' || text[i] == '}') && text[i + 1] == text[i];
    if (is_doubled || text[i] != '{') {
      plain += text[is_doubled ? i++ : i];
      continue;
    }
    const size_t close = text.find('}', i);
    if (close == std::string::npos)
      fail(token.location, "a '{' in this string is never closed; write '{{' for a brace");
    const size_t first = text.find_first_not_of(' ', i + 1);
    Location start = token.location;
    start.column += static_cast<int>(first) + 2;
    ExpressionParser inner(tokenize(text.substr(first, close - first), start, sources_), sources_);
    inner.nesting_ = nesting_;
    pieces.push_back({.location = token.location, .literal = std::exchange(plain, "")});
    pieces.push_back(inner.expression());
    if (inner.peek().kind != Token::Kind::newline) inner.expected("'}'");
    i = close;
  }
  pieces.push_back({.location = token.location, .literal = plain});
}

}  // namespace tpusim::compiler
