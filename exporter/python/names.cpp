// Each nested function runs where it is defined, or in the next statement, so a variable is dead after the last
// statement that mentions it. Python makes a name local to the whole function that assigns it, so a function may hide
// only those outer names that it never uses.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "exporter/python/code.hpp"
#include "exporter/python/text.hpp"

namespace tpusim::exporter {
namespace {

constexpr int fewest_items_in_dict = 4;

class Namer {
 public:
  explicit Namer(const Variables& variables)
      : variables_(variables), uses_(variables.size()), names_(variables.size()) {}

  void run(Statements& statements) {
    note_uses(statements);
    position_ = 0;
    scopes_.push_back({0, static_cast<int>(ends_.size())});
    name_all(statements);
  }

 private:
  // Positions count all statements from the top, nested ones included.
  using Positions = std::vector<int>;

  struct Holder {
    int assigned = 0;
    Positions uses;
  };

  struct List {
    int items = 0;
    Positions uses;
    std::string name;
  };

  struct Scope {
    int begin = 0;
    int end = 0;
    std::map<std::string, Holder> holders;  // by name
    std::map<size_t, List> lists;
  };

  void note_uses(const Statements& statements) {
    for (const Statement& statement : statements) {
      const int position = position_++;
      ends_.push_back(0);
      for (const Mark& mark : marks_in(statement.text)) {
        if (mark.role == Mark::Role::use) uses_[mark.variable].push_back(position);
      }
      note_uses(statement.body);
      ends_[position] = position_;
    }
  }

  [[nodiscard]] bool is_free(const std::string& name, int position) const {
    const Scope& own = scopes_.back();
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      const auto holder = scope->holders.find(name);
      if (holder == scope->holders.end()) continue;
      const Positions& uses = holder->second.uses;
      if (&*scope == &own) return holder->second.assigned < position && (uses.empty() || uses.back() <= position);
      const auto next_use = std::ranges::upper_bound(uses, own.begin);
      return next_use == uses.end() || *next_use >= own.end;
    }
    return true;
  }

  std::string hold(const std::string& hint, Positions uses, int position) {
    const std::string base = identifier(hint);
    std::string name = base;
    for (int number = 2; !is_free(name, position); ++number) name = fmt::format("{}_{}", base, number);
    scopes_.back().holders[name] = {position, std::move(uses)};
    return name;
  }

  const std::string& bind(int variable, int position) {
    return names_[variable] = hold(variables_[variable].hint, uses_[variable], position);
  }

  // The first item of a long list also adds the statement that makes the dict. The items of a short one get names.
  void bind_item(int variable, int position, Statements& named) {
    const Variable& item = variables_[variable];
    List& list = scopes_.back().lists[item.list];
    if (list.items < fewest_items_in_dict) {
      bind(variable, position);
      return;
    }
    if (list.name.empty()) {
      std::ranges::sort(list.uses);
      list.name = hold(item.hint, list.uses, position - 1);
      named.push_back({.text = list.name + " = {}"});
    }
    names_[variable] = fmt::format("{}[{}]", list.name, *item.item);
  }

  void count_items(const Statements& statements) {
    for (const Statement& statement : statements) {
      if (!statement.target || !variables_[*statement.target].item) continue;
      List& list = scopes_.back().lists[variables_[*statement.target].list];
      ++list.items;
      std::ranges::copy(uses_[*statement.target], std::back_inserter(list.uses));
    }
  }

  void name_all(Statements& statements) {
    count_items(statements);
    Statements named;
    for (Statement& statement : statements) {
      const int position = position_++;
      const std::vector<Mark> marks = marks_in(statement.text);
      if (statement.target && variables_[*statement.target].item) {
        bind_item(*statement.target, position, named);
      } else if (statement.target) {
        bind(*statement.target, position);
      }
      for (const Mark& mark : marks) {
        if (mark.role == Mark::Role::target) bind(mark.variable, position);
      }
      if (statement.has_body) name_function(statement, marks, position);
      statement.text = replace_marks(statement.text, [&](const Mark& mark) { return names_[mark.variable]; });
      if (statement.target) statement.text.insert(0, names_[*statement.target] + " = ");
      named.push_back(std::move(statement));
    }
    statements = std::move(named);
  }

  void name_function(Statement& function, const std::vector<Mark>& marks, int position) {
    scopes_.push_back({position, ends_[position]});
    for (const Mark& mark : marks) {
      if (mark.role == Mark::Role::parameter) bind(mark.variable, position);
    }
    name_all(function.body);
    scopes_.pop_back();
  }

  const Variables& variables_;
  std::vector<Positions> uses_;     // by variable, in order
  std::vector<std::string> names_;  // by variable
  std::vector<int> ends_;           // by position: the position after the statement's body
  std::vector<Scope> scopes_;
  int position_ = 0;
};

}  // namespace

void assign_names(Statements& statements, const Variables& variables) { Namer(variables).run(statements); }

}  // namespace tpusim::exporter
