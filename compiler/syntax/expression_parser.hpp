// A cursor over tokens that parses expressions, with Python's precedence.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/limits.hpp"
#include "compiler/syntax/lexer.hpp"

namespace tpusim::compiler {

bool is_reserved(std::string_view word);

class ExpressionParser {
 public:
  // The sources must outlive it.
  ExpressionParser(std::vector<Token> tokens, const Sources& sources) : tokens_(std::move(tokens)), sources_(sources) {}

  Expression expression();
  // "a, b" is a list.
  Expression expression_list();
  // Stops before a bare `in`, which belongs to the statement.
  Expression expression_before_in();
  Expression loop_target();
  // An expression whose `if` needs no `else`.
  Expression optional_type();

 protected:
  [[nodiscard]] const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
  }
  const Token& next();
  [[nodiscard]] bool at(std::string_view text, size_t ahead = 0) const { return peek(ahead).is(text); }
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string expect_name();
  [[noreturn]] void expected(std::string_view what) const;
  [[noreturn]] void fail(Location location, std::string_view message) const { sources_.refuse_at(location, message); }

  [[nodiscard]] Expression make(Expression::Kind kind, Location location, std::string text = "",
                                std::vector<Expression> parts = {}) const;
  [[nodiscard]] Expression none() const { return make(Expression::Kind::literal, peek().location); }

  // Parses "item, item," up to and including `closer`.
  template <typename ParseItem>
  void separated(std::string_view closer, const ParseItem& parse_item) {
    while (!accept(closer)) {
      parse_item();
      if (!at(closer) && !accept(",")) expected("',' or '" + std::string(closer) + "'");
    }
  }

 private:
  Expression conditional();
  Expression binary(int level);
  Expression negation();
  Expression comparison();
  std::string comparison_operator();
  Expression unary();
  Expression postfix();
  Expression argument();
  Expression index();
  Expression atom();
  Expression bracketed(Location start, std::string_view closer);
  Expression number();
  Expression strings();
  void split_formatted(const Token& token, std::vector<Expression>& pieces) const;

  std::vector<Token> tokens_;
  const Sources& sources_;
  size_t position_ = 0;
  int nesting_ = 0;
  bool in_is_operator_ = true;
};

// Moves its arguments, which an initializer list would copy.
template <typename... Parts>
std::vector<Expression> parts_of(Parts&&... parts) {
  std::vector<Expression> all;
  (all.push_back(std::forward<Parts>(parts)), ...);
  return all;
}

}  // namespace tpusim::compiler
