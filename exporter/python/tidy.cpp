#include <algorithm>
#include <map>
#include <utility>

#include "exporter/python/code.hpp"

namespace tpusim::exporter {
namespace {

constexpr int most_operations_in_statement = 10;

class Tidier {
 public:
  explicit Tidier(const Variables& variables) : variables_(variables), uses_(variables.size()) {}

  // Uses follow their assignment, so one pass from the end finds all that is dead.
  void drop_unused(Statements& statements) {
    Statements kept;
    for (auto statement = statements.rbegin(); statement != statements.rend(); ++statement) {
      const std::vector<Mark> marks = marks_in(statement->text);
      if (!is_needed(*statement, marks)) continue;
      for (const Mark& mark : marks) uses_[mark.variable] += mark.role == Mark::Role::use ? 1 : 0;
      drop_unused(statement->body);
      kept.push_back(std::move(*statement));
    }
    statements.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
  }

  void merge(Statements& statements) {
    Progress progress;
    for (Statement& statement : statements) {
      merge(statement.body);
      shorten_to_lambda(statement);
      absorb_operands(statement, progress);
      if (statement.effects.writes) progress.last_write = &statement;
      if (statement.effects.multiplies) progress.last_product = &statement;
      if (statement.target && uses_[*statement.target] == 1) progress.movable[*statement.target] = &statement;
    }
    std::erase_if(statements, [](const Statement& statement) { return statement.text.empty(); });
  }

 private:
  // Within one list of statements, so that the pointers' order is the statements'.
  struct Progress {
    std::map<int, Statement*> movable;  // by the variable that it assigns
    const Statement* last_write = nullptr;
    const Statement* last_product = nullptr;
  };

  [[nodiscard]] bool is_needed(const Statement& statement, const std::vector<Mark>& marks) const {
    bool assigns = statement.target.has_value();
    bool is_used = assigns && uses_[*statement.target] > 0;
    for (const Mark& mark : marks) {
      assigns = assigns || mark.role == Mark::Role::target;
      is_used = is_used || (mark.role == Mark::Role::target && uses_[mark.variable] > 0);
    }
    return is_used || !assigns || statement.effects.writes;
  }

  // `def f(): return x` becomes `f = lambda: x`.
  static void shorten_to_lambda(Statement& function) {
    constexpr std::string_view keyword = "return ";
    const std::vector<Mark> marks = marks_in(function.text);
    if (function.body.size() != 1 || !function.body.front().text.starts_with(keyword) || marks.size() != 1 ||
        marks.front().role != Mark::Role::target)
      return;
    Statement only = std::move(function.body.front());
    only.text = "lambda: " + only.text.substr(keyword.size());
    only.target = marks.front().variable;
    only.binding = Binding::any;
    function = std::move(only);
  }

  [[nodiscard]] bool may_move(const Statement& operand, const Statement& user, const Progress& progress) const {
    const Variable& variable = variables_[*operand.target];
    // As in `start = multiple_of(i * 128, 128)`, where both values have the name.
    const bool hands_name_on =
        user.target && variables_[*user.target].hint == variable.hint && operand.sources == user.sources;
    const bool is_result = user.text == "return " + use_mark(*operand.target);
    // The products of a list keep their statements, which may then become a loop.
    const bool needs_no_name =
        variable.item ? !operand.effects.multiplies : !variable.is_kept || hands_name_on || is_result;
    const auto passes = [&](const Statement* other) { return other != nullptr && other > &operand; };
    return needs_no_name && !operand.effects.writes &&
           operand.operations + user.operations <= most_operations_in_statement &&
           !(operand.effects.reads && passes(progress.last_write)) &&
           !(operand.effects.multiplies && passes(progress.last_product));
  }

  void absorb_operands(Statement& user, Progress& progress) const {
    std::vector<SourceLine> sources;
    const auto note_sources = [&](const Statement& statement) {
      for (const SourceLine source : statement.sources) {
        if (std::ranges::count(sources, source) == 0 && std::ranges::count(user.sources, source) == 0)
          sources.push_back(source);
      }
    };
    user.text = replace_marks(user.text, [&](const Mark& mark) -> std::optional<std::string> {
      const auto found = progress.movable.find(mark.variable);
      if (found == progress.movable.end() || !may_move(*found->second, user, progress)) return std::nullopt;
      const Statement operand = std::exchange(*found->second, {});
      user.effects |= operand.effects;
      user.operations += operand.operations;
      note_sources(operand);
      return operand.binding < mark.needs ? "(" + operand.text + ")" : operand.text;
    });
    user.sources.insert(user.sources.begin(), sources.begin(), sources.end());
  }

  const Variables& variables_;
  std::vector<int> uses_;  // by variable
};

}  // namespace

void tidy(Statements& statements, const Variables& variables) {
  Tidier tidier(variables);
  tidier.drop_unused(statements);
  tidier.merge(statements);
}

}  // namespace tpusim::exporter
