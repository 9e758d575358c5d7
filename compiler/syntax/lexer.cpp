#include "compiler/syntax/lexer.hpp"

#include <array>
#include <cctype>

namespace tpusim::compiler {
namespace {

// Longest first.
constexpr std::array<std::string_view, 44> symbols{
    "...", "//=", "**=", "<<=", ">>=", "->", "==", "!=", "<=", ">=", "<<", ">>", "//", "**", "+=",
    "-=",  "*=",  "/=",  "%=",  "&=",  "|=", "^=", "@=", "+",  "-",  "*",  "/",  "%",  "&",  "|",
    "^",   "~",   "@",   "<",   ">",   "=",  "(",  ")",  "[",  "]",  ",",  ":",  ".",  ";"};

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }
bool is_in_name(char letter) { return letter == '_' || std::isalnum(static_cast<unsigned char>(letter)) != 0; }
bool is_quote(char letter) { return letter == '"' || letter == '\''; }

class Lexer {
 public:
  Lexer(std::string_view text, Location start, const Sources& sources) : rest_(text), here_(start), sources_(sources) {}

  std::vector<Token> run() {
    while (!rest_.empty()) line();
    for (; indents_.size() > 1; indents_.pop_back()) tokens_.push_back({Token::Kind::dedent, "", here_});
    tokens_.push_back({Token::Kind::end, "", here_});
    return std::move(tokens_);
  }

 private:
  [[nodiscard]] char peek(size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\n'; }

  std::string take(size_t count) {
    std::string taken(rest_.substr(0, count));
    rest_.remove_prefix(taken.size());
    for (const char letter : taken) {
      here_.line += letter == '\n' ? 1 : 0;
      here_.column = letter == '\n' ? 1 : here_.column + 1;
    }
    return taken;
  }

  // One logical line, which runs on while a bracket is open.
  void line() {
    constexpr int tab_stop = 8;
    int width = 0;
    for (; peek() == ' ' || peek() == '\t'; take(1)) width += peek() == ' ' ? 1 : tab_stop - width % tab_stop;
    if (peek() == '#') take(rest_.find('\n'));
    if (peek() == '\n') {
      take(1);
      return;
    }
    indent_to(width);

    std::string comment;
    while (peek() != '\n' || !open_brackets_.empty()) {
      if (rest_.empty()) sources_.refuse_at(open_brackets_.back(), "this bracket is never closed");
      if (peek() == '#') {
        comment = take(rest_.find('\n')).substr(1);
      } else if (peek() == ' ' || peek() == '\t' || peek() == '\n') {
        take(1);
      } else if (rest_.starts_with("\\\n")) {
        take(2);
      } else {
        token();
      }
    }
    tokens_.push_back({Token::Kind::newline, comment, here_});
    take(1);
  }

  void indent_to(int width) {
    if (width > indents_.back()) {
      indents_.push_back(width);
      tokens_.push_back({Token::Kind::indent, "", here_});
    }
    for (; width < indents_.back(); indents_.pop_back()) tokens_.push_back({Token::Kind::dedent, "", here_});
    if (width != indents_.back()) {
      sources_.refuse_at(here_, "this indentation matches no line above; use spaces or tabs, not both");
    }
  }

  void token() {
    const Location start = here_;
    if (is_quote(peek())) {
      tokens_.push_back({Token::Kind::string, quoted(), start});
    } else if (peek() == 'f' && is_quote(peek(1))) {
      take(1);
      tokens_.push_back({Token::Kind::formatted_string, quoted(), start});
    } else if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) {
      tokens_.push_back({Token::Kind::number, number(), start});
    } else if (is_in_name(peek())) {
      size_t size = 1;
      while (is_in_name(peek(size))) ++size;
      tokens_.push_back({Token::Kind::name, take(size), start});
    } else {
      tokens_.push_back({Token::Kind::symbol, symbol(), start});
    }
  }

  std::string number() {
    const bool is_hexadecimal = peek(1) == 'x' || peek(1) == 'X';
    const auto is_exponent_sign = [&](size_t at) {
      return !is_hexadecimal && (peek(at) == '-' || peek(at) == '+') && (peek(at - 1) == 'e' || peek(at - 1) == 'E');
    };
    size_t size = 1;
    while (is_in_name(peek(size)) || peek(size) == '.' || is_exponent_sign(size)) ++size;
    return take(size);
  }

  std::string quoted() {
    const Location start = here_;
    const std::string quote = take(peek(1) == peek() && peek(2) == peek() ? 3 : 1);
    std::string text;
    while (!rest_.starts_with(quote)) {
      if (rest_.empty() || (peek() == '\n' && quote.size() == 1)) sources_.refuse_at(start, "this string never ends");
      if (peek() != '\\') {
        text += take(1);
        continue;
      }
      const char escaped = take(2).back();
      if (escaped != '\n') text += escaped == 'n' ? '\n' : (escaped == 't' ? '\t' : escaped);
    }
    take(quote.size());
    return text;
  }

  std::string symbol() {
    if (peek() == '(' || peek() == '[') open_brackets_.push_back(here_);
    if ((peek() == ')' || peek() == ']') && !open_brackets_.empty()) open_brackets_.pop_back();
    for (const std::string_view candidate : symbols) {
      if (candidate[0] == rest_[0] && rest_.starts_with(candidate)) return take(candidate.size());
    }
    if (peek() > ' ' && peek() <= '~') sources_.refuse_at(here_, fmt::format("'{}' has no meaning here", peek()));
    sources_.refuse_at(here_,
                       fmt::format("the byte 0x{:02X} may stand only in a comment or a string; retype it in ASCII",
                                   static_cast<unsigned char>(peek())));
  }

  std::string_view rest_;
  Location here_;
  const Sources& sources_;
  std::vector<Token> tokens_;
  std::vector<int> indents_{0};
  std::vector<Location> open_brackets_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view text, Location start, const Sources& sources) {
  return Lexer(text, start, sources).run();
}

}  // namespace tpusim::compiler
