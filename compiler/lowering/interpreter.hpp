// Runs a kernel's source from top to bottom. What is constant is computed; the rest becomes the intermediate form.
// Its parts are in interpreter.cpp (files and names), expressions.cpp, calls.cpp, statements.cpp and control_flow.cpp.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/lowering/builtins.hpp"
#include "compiler/lowering/header.hpp"
#include "compiler/lowering/scope.hpp"
#include "compiler/lowering/stages.hpp"
#include "compiler/request.hpp"
#include "compiler/syntax/sources.hpp"

namespace tpusim::compiler {

class Interpreter {
 public:
  // Reads the file and its imports, and fills in the signature. Both arguments must outlive it.
  Interpreter(const Request& request, Compiled& compiled);
  // Runs the kernel's body, and fills in all but the program's stages.
  std::deque<ir::StageCode> lower(bool keeps_names = false);

 private:
  using Statements = std::vector<Statement>;
  using Returned = std::optional<Value>;  // empty if the statements ran to their end

  struct Module {
    std::shared_ptr<const Statements> statements;
    Scope scope;
    bool is_loaded = false;
  };

  struct Arguments {
    Values positional;
    std::vector<std::pair<std::string, Value>> keywords;
  };

  // The names that a run-time loop reassigns.
  struct Carried {
    std::vector<std::string> names;
    Values variables;
    std::map<std::string, Unusable> lost;
  };

  template <typename Work>
  void with_located_errors(const Work& work);
  Module& load_module(SourceFile file);
  void import(const Statement& statement, Scope& scope);
  void find_kernel(Module& module);
  const Value* find(const std::string& name, const Scope& scope);
  Value lookup(const std::string& name, const Scope& scope);
  void retire(std::unique_ptr<Scope> scope);
  SourceLine source_of(const Statement& statement);
  void note_name(const std::string& name, const Value& value, bool is_assigned = true);
  void count_work(int64_t steps = 1);

  Value evaluate(const Expression& expression, Scope& scope);
  Value evaluate_kind(const Expression& expression, Scope& scope);
  Values evaluate_parts(const Expression& expression, size_t first, Scope& scope);
  Value apply_binary(const std::string& symbol, const Value& left, const Value& right);
  Value logical(const Expression& expression, Scope& scope);
  Value comparison(const Expression& expression, Scope& scope);
  Value comprehension(const Expression& expression, Scope& scope);
  Value attribute(const Value& object, const std::string& name);
  View part_of(const View& view, const Values& indices);
  Value subscript(const Value& object, const Values& indices);

  Value call(const Expression& expression, Scope& scope);
  Value call_function(const Function& function, Arguments arguments);
  Value call_builtin(const BuiltinFunction& function, Arguments arguments);

  Returned run(const Statements& statements, Scope& scope);
  Returned run(const Statement& statement, Scope& scope);
  void assign(const Expression& target, const Value& value, Scope& scope);
  void update(const Statement& statement, Scope& scope);
  void define(const Statement& statement, Scope& scope);
  void require(const Statement& statement, Scope& scope);
  Returned run_stage(const Statement& statement, Scope& scope);
  void run_grid(const Statement& statement, Scope& scope);
  View allocate(const Statement& statement, Scope& scope);
  View declare_block(const Statement& statement, Scope& scope);

  Value condition(const Expression& expression, Scope& scope);
  Value choose(const Value& condition, const std::function<Value()>& if_set, const std::function<Value()>& otherwise);
  Returned run_branch(const Statement& statement, Scope& scope);
  Returned run_for(const Statement& statement, Scope& scope);
  void run_counted_loop(const Statement& statement, const Values& bounds, Scope& scope);
  void run_while(const Statement& statement, Scope& scope);
  void run_nested(const Statements& statements, Scope& scope);
  Carried begin_carrying(const Statement& loop, Scope& scope);
  void carry_round(const Statement& loop, Carried& carried, const ir::Block& test, Scope& scope);
  void end_carrying(const Carried& carried, Scope& scope);

  [[nodiscard]] Builder& builder() { return stages_.builder(); }

  const Request& request_;
  Compiled& compiled_;
  Sources sources_;
  Stages stages_;
  std::map<std::string, Module> modules_;
  const Statement* kernel_ = nullptr;
  std::unique_ptr<Header> header_;
  Scope header_scope_;  // empty: it stands for the header in a chain of scopes
  std::vector<std::unique_ptr<Scope>> captured_scopes_;
  bool keeps_names_ = false;

  // These are not restored when an error unwinds, so they say where it happened.
  Location location_;
  std::vector<Location> calls_;
  int depth_ = 0;
  int64_t work_ = 0;
};

}  // namespace tpusim::compiler
