#include "compiler/syntax/parser.hpp"

#include <array>
#include <map>
#include <optional>
#include <utility>

#include "compiler/syntax/expression_parser.hpp"

namespace tpusim::compiler {
namespace {

using Statements = std::vector<Statement>;

constexpr std::string_view language_format = "1";

// These begin a statement only when a name follows, so they stay free for use as names.
constexpr std::array<std::pair<std::string_view, Statement::Kind>, 11> item_keywords{{
    {"tensor", Statement::Kind::tensor},
    {"prefetch", Statement::Kind::prefetch},
    {"block", Statement::Kind::block},
    {"scratch", Statement::Kind::scratch},
    {"shape", Statement::Kind::shape},
    {"example", Statement::Kind::example},
    {"param", Statement::Kind::param},
    {"tiling", Statement::Kind::tiling},
    {"alias", Statement::Kind::alias},
    {"shortlist", Statement::Kind::shortlist},
    {"input", Statement::Kind::input},
}};

class Parser : ExpressionParser {
 public:
  using ExpressionParser::ExpressionParser;

  Statements file() {
    if (at("format") && peek(1).kind == Token::Kind::number) {
      next();
      if (peek().text != language_format) {
        fail(peek().location, fmt::format("this file is in format {} of the language, and this tpusim reads format {}; "
                                          "upgrade tpusim",
                                          peek().text, language_format));
      }
      next();
      end_of_line();
    }
    Statements statements;
    while (peek().kind != Token::Kind::end) line(statements);
    return statements;
  }

 private:
  [[nodiscard]] bool at_keyword(std::string_view word) const {
    return at(word) && peek(1).kind == Token::Kind::name && !at("if", 1) && !at("in", 1) && !at("is", 1);
  }

  Statement begin(Statement::Kind kind) { return {kind, next().location}; }

  std::string end_of_line() {
    if (peek().kind != Token::Kind::newline) expected("the end of the line");
    return next().text;
  }

  void line(Statements& into) {
    if (++nesting_ > limits::syntax_depth)
      fail(peek().location, fmt::format("blocks nest more than {} deep", limits::syntax_depth));
    if (std::optional<Statement> statement = compound()) {
      into.push_back(std::move(*statement));
    } else {
      const size_t first = into.size();
      simple(into);
      const std::string comment = end_of_line();
      for (size_t i = first; i < into.size(); ++i) into[i].comment = comment;
    }
    --nesting_;
  }

  // Returns the comment after the colon.
  std::string suite(Statements& into) {
    expect(":");
    if (peek().kind != Token::Kind::newline) {
      line(into);
      return "";
    }
    std::string comment = end_of_line();
    if (peek().kind != Token::Kind::indent) expected("an indented block");
    next();
    while (peek().kind != Token::Kind::dedent) line(into);
    next();
    return comment;
  }

  std::optional<Statement> compound() {
    if (at("if")) return branch();
    Statement statement;
    if (at("for")) {
      statement = begin(Statement::Kind::for_loop);
      statement.expressions.push_back(loop_target());
      expect("in");
      statement.expressions.push_back(expression_list());
    } else if (at("while")) {
      statement = begin(Statement::Kind::while_loop);
      statement.expressions.push_back(expression());
    } else if (at("def")) {
      statement = function_heading();
    } else if (at_keyword("kernel")) {
      statement = kernel_heading();
    } else if (at_keyword("stage")) {
      statement = begin(Statement::Kind::stage);
      statement.name = expect_name();
    } else {
      return std::nullopt;
    }
    statement.comment = suite(statement.body);
    return statement;
  }

  Statement branch() {
    if (++nesting_ > limits::syntax_depth)
      fail(peek().location, fmt::format("more than {} branches in a row", limits::syntax_depth));
    Statement statement = begin(Statement::Kind::branch);
    statement.expressions.push_back(expression());
    statement.comment = suite(statement.body);
    if (at("elif")) {
      statement.otherwise.push_back(branch());
    } else if (accept("else")) {
      suite(statement.otherwise);
    }
    --nesting_;
    return statement;
  }

  Statement function_heading() {
    Statement function = begin(Statement::Kind::function);
    function.name = expect_name();
    expect("(");
    separated(")", [&] {
      const Location start = peek().location;
      const std::string name = expect_name();
      function.expressions.push_back(accept("=") ? make(Expression::Kind::keyword, start, name, parts_of(expression()))
                                                 : make(Expression::Kind::name, start, name));
    });
    return function;
  }

  Statement kernel_heading() {
    Statement kernel = begin(Statement::Kind::kernel);
    kernel.name = expect_name();
    const auto tensors = [&](Statement::Kind kind) {
      expect("(");
      separated(")", [&] {
        Statement tensor{kind, peek().location, expect_name()};
        expect(":");
        tensor.expressions.push_back(optional_type());
        if (kind == Statement::Kind::input_tensor && accept("=")) {
          expect("None");
          tensor.option = "optional";
        }
        kernel.body.push_back(std::move(tensor));
      });
    };
    tensors(Statement::Kind::input_tensor);
    expect("->");
    tensors(Statement::Kind::output_tensor);
    return kernel;
  }

  void simple(Statements& into) {
    if (accept("pass")) return;
    if (at("break") || at("continue")) fail(peek().location, "the language has no such jump; use `while` or `if`");
    for (const auto& [word, kind] : item_keywords) {
      if (!at_keyword(word)) continue;
      do {
        next();
        into.push_back(item(kind));
      } while (at(","));
      return;
    }
    into.push_back(at_keyword("grid") ? grid() : single());
  }

  Statement single() {
    if (at("return")) {
      Statement statement = begin(Statement::Kind::leave);
      statement.expressions.push_back(peek().kind == Token::Kind::newline ? none() : expression_list());
      return statement;
    }
    if (at("assert")) {
      Statement statement = begin(Statement::Kind::require);
      statement.expressions.push_back(expression());
      statement.expressions.push_back(accept(",") ? expression() : none());
      return statement;
    }
    if (at("import")) {
      Statement statement = begin(Statement::Kind::import);
      statement.name = expect_name();
      while (accept(".")) statement.name += "." + expect_name();
      return statement;
    }
    Statement statement{Statement::Kind::evaluate, peek().location};
    statement.expressions.push_back(expression_list());
    if (peek().kind == Token::Kind::symbol && peek().text.ends_with('=')) {
      statement.name = next().text;
      statement.name.pop_back();
      statement.kind = statement.name.empty() ? Statement::Kind::assign : Statement::Kind::update;
      statement.expressions.push_back(expression_list());
    }
    return statement;
  }

  Statement grid() {
    Statement statement = begin(Statement::Kind::grid);
    do {
      const Location start = peek().location;
      const std::string name = expect_name();
      expect(":");
      statement.expressions.push_back(make(Expression::Kind::keyword, start, name, parts_of(expression())));
    } while (accept(","));
    return statement;
  }

  // One of the comma-separated items that follow a keyword.
  Statement item(Statement::Kind kind) {
    Statement statement{kind, peek().location, expect_name()};
    std::vector<Expression>& expressions = statement.expressions;
    if (kind == Statement::Kind::prefetch) {
      expressions.push_back(accept("=") ? expression() : none());
    } else if (kind == Statement::Kind::block) {
      if (!at("[")) expected("the block's shape in [ ]");
      expressions.push_back(expression_before_in());
      expect("at");
      expressions.push_back(expression_before_in());
      if (accept("in")) statement.option = expect_name();
      expressions.push_back(accept("buffers") ? expression_before_in() : none());
      if (accept("in")) statement.option = expect_name();
    } else if (kind == Statement::Kind::tensor || kind == Statement::Kind::scratch) {
      expect(":");
      expressions.push_back(expression_before_in());
      if (kind == Statement::Kind::scratch && accept("in")) statement.option = expect_name();
      if (kind == Statement::Kind::tensor && accept("=")) expressions.push_back(expression());
    } else if (kind == Statement::Kind::shortlist) {
      expressions.push_back(make(Expression::Kind::name, statement.location, statement.name));
      while (accept(",")) expressions.push_back(make(Expression::Kind::name, statement.location, expect_name()));
      expect("=");
      expressions.push_back(expression_list());
    } else {
      expect("=");
      expressions.push_back(expression_before_in());
      const bool has_choices = kind == Statement::Kind::param || kind == Statement::Kind::tiling;
      expressions.push_back(has_choices && accept("in") ? expression() : none());
      if (kind == Statement::Kind::tiling && accept("for")) statement.option = expect_name();
    }
    return statement;
  }

  int nesting_ = 0;
};

}  // namespace

std::shared_ptr<const std::vector<Statement>> parse(const Sources& sources, int file) {
  // A job is parsed for its signature and then to be compiled, and each point of a sweep is another such job.
  struct Parsed {
    std::string text;
    std::shared_ptr<const std::vector<Statement>> statements;
  };
  static auto& latest = *new std::map<int, Parsed>;  // by number; never freed, which would take time
  const std::string& text = sources.files()[file].text;
  Parsed& parsed = latest[file];
  if (parsed.statements == nullptr || parsed.text != text) {
    std::vector<Statement> statements = Parser(tokenize(text, {file, 1, 1}, sources), sources).file();
    parsed = {text, std::make_shared<const std::vector<Statement>>(std::move(statements))};
  }
  return parsed.statements;
}

bool is_name(std::string_view word) {
  return !word.empty() && (word.front() < '0' || word.front() > '9') && !is_reserved(word);
}

}  // namespace tpusim::compiler
