#include <algorithm>

#include "compiler/lowering/arithmetic.hpp"
#include "compiler/lowering/interpreter.hpp"
#include "compiler/lowering/scalars.hpp"
#include "compiler/lowering/variables.hpp"

namespace tpusim::compiler {
namespace {

constexpr int64_t longest_unrolled = 256;

bool is_speculable(const ir::Block& block) {
  return std::ranges::all_of(
      block, [](const ir::Node& node) { return node.is_instruction() && ir::is_speculable(node.instruction); });
}

bool is_unrolled(const Count& count) {
  const Values& bounds = *count.bounds;
  if (count.unroll != Count::Unroll::if_short) return count.unroll == Count::Unroll::always;
  if (std::ranges::any_of(bounds, &Value::is_run_time)) return false;
  return (bounds[1].number("") - bounds[0].number("")) / bounds[2].number("") <= longest_unrolled;
}

}  // namespace

Value Interpreter::condition(const Expression& expression, Scope& scope) {
  Value value = evaluate(expression, scope);
  if (!value.is<TileValue>()) return value;
  if (!is_single_element(value)) {
    refuse("a condition cannot be {}; reduce it to one element, or use where(mask, a, b)", describe(value));
  }
  return as_scalar(builder(), convert(builder(), value, DType::boolean));
}

Value Interpreter::choose(const Value& condition, const std::function<Value()>& if_set,
                          const std::function<Value()>& otherwise) {
  if (!condition.is<Scalar>()) return condition.constant_truth("") ? if_set() : otherwise();
  ir::Block first_arm;
  ir::Block second_arm;
  Value first;
  Value second;
  builder().inside(first_arm, [&] { first = if_set(); });
  builder().inside(second_arm, [&] { second = otherwise(); });
  if (first.fits_scalar() && second.fits_scalar() && is_speculable(first_arm) && is_speculable(second_arm)) {
    builder().append(std::move(first_arm));
    builder().append(std::move(second_arm));
    return where(builder(), condition, first, second);
  }
  const std::optional<Value> merged = merge(builder(), first, first_arm, second, second_arm);
  if (!merged) refuse("a run-time condition cannot choose between {} and {}", describe(first), describe(second));
  builder().branch(condition.scalar(""), std::move(first_arm), std::move(second_arm));
  return *merged;
}

void Interpreter::run_nested(const Statements& statements, Scope& scope) {
  const SourceLine source = builder().source();
  if (run(statements, scope))
    refuse("`return` cannot stand in a run-time branch or loop; assign a name and return it after");
  builder().set_source(source);
}

Interpreter::Returned Interpreter::run_branch(const Statement& statement, Scope& scope) {
  const Value tested = condition(statement.expressions[0], scope);
  if (!tested.is<Scalar>()) return run(tested.constant_truth("") ? statement.body : statement.otherwise, scope);

  std::set<std::string> names;
  collect_assigned(statement.body, names);
  collect_assigned(statement.otherwise, names);
  const Unusable partial{fmt::format("only one arm of the branch on line {} sets it", statement.location.line)};
  const auto current = [&] {
    std::map<std::string, Value> values;
    for (const std::string& name : names) {
      const Value* value = find(name, scope);
      values[name] = value != nullptr ? *value : Value(partial);
    }
    return values;
  };

  ir::Block first_arm;
  ir::Block second_arm;
  const std::map<std::string, Value> before = current();
  builder().inside(first_arm, [&] { run_nested(statement.body, scope); });
  const std::map<std::string, Value> after_first = current();
  for (const auto& [name, value] : before) scope.names[name] = value;
  builder().inside(second_arm, [&] { run_nested(statement.otherwise, scope); });

  for (const auto& [name, first] : after_first) {
    Value& second = scope.names[name];
    if (first.is<Unusable>()) second = first;
    if (second.is<Unusable>()) continue;
    const std::optional<Value> merged = merge(builder(), first, first_arm, second, second_arm);
    second = merged ? *merged
                    : Unusable{fmt::format("the branch on line {} makes it {} or {}", statement.location.line,
                                           describe(first), describe(second))};
    note_name(name, second);
  }
  builder().branch(tested.scalar(""), std::move(first_arm), std::move(second_arm));
  return std::nullopt;
}

Interpreter::Returned Interpreter::run_for(const Statement& statement, Scope& scope) {
  const Value iterable = evaluate(statement.expressions[1], scope);
  if (const auto* count = iterable.get<Count>(); count != nullptr && !is_unrolled(*count)) {
    run_counted_loop(statement, *count->bounds, scope);
    return std::nullopt;
  }
  const List items = iterable.list("what follows `in`");
  count_work(std::ssize(*items));
  for (const Value& item : *items) {
    assign(statement.expressions[0], item, scope);
    if (Returned returned = run(statement.body, scope)) return returned;
  }
  return std::nullopt;
}

void Interpreter::run_counted_loop(const Statement& statement, const Values& bounds, Scope& scope) {
  for (const Value& bound : bounds) static_cast<void>(bound.count("a bound of a run-time loop"));
  const Value counts_down = binary(builder(), "<", bounds[2], int64_t{0});
  const auto is_before_end = [&](const Value& index) {
    const auto compare = [&](std::string_view symbol) { return binary(builder(), symbol, index, bounds[1]); };
    if (!counts_down.is_run_time()) return compare(counts_down.constant_truth("") ? ">" : "<");
    const Value is_above = compare(">");
    return where(builder(), counts_down, is_above, compare("<"));
  };
  const Value has_trips = is_before_end(bounds[0]);
  const ScalarRegister counter = builder().new_variable(bounds[0].scalar("the start"));
  Carried carried = begin_carrying(statement, scope);
  ir::Block whole;
  builder().inside(whole, [&] {
    ir::Block body;
    Value again;
    builder().inside(body, [&] {
      assign(statement.expressions[0], Scalar{counter}, scope);
      run_nested(statement.body, scope);
      const Value next = binary(builder(), "+", Scalar{counter}, bounds[2]);
      again = is_before_end(next);
      carry_round(statement, carried, {}, scope);
      builder().emit(Opcode::s_move, {counter, next.scalar("")});
    });
    stages_.spelling().loops[builder().in_register(again.scalar(""))] = {
        counter, bounds[0].scalar(""), bounds[1].scalar(""), bounds[2].scalar(""), has_trips.scalar("")};
    builder().loop(std::move(body), again.scalar(""));
  });
  builder().branch(has_trips.scalar(""), std::move(whole));
  end_carrying(carried, scope);
}

void Interpreter::run_while(const Statement& statement, Scope& scope) {
  Carried carried = begin_carrying(statement, scope);
  ir::Block test;
  ir::Block body;
  Value again;
  builder().inside(test, [&] { again = condition(statement.expressions[0], scope); });
  builder().inside(body, [&] {
    run_nested(statement.body, scope);
    carry_round(statement, carried, test, scope);
  });
  const Operand repeats = again.is<Scalar>() ? again.scalar("") : (again.constant_truth("") ? 1 : zero);
  builder().loop(std::move(test), repeats, std::move(body));
  end_carrying(carried, scope);
}

// Puts each name that the loop assigns, and that has a value already, into a variable.
Interpreter::Carried Interpreter::begin_carrying(const Statement& loop, Scope& scope) {
  std::set<std::string> names;
  collect_assigned(loop.body, names);
  if (loop.kind == Statement::Kind::for_loop) collect_assigned(loop.expressions[0], names);
  Carried carried;
  Values initial;
  for (const std::string& name : names) {
    const Value* value = find(name, scope);
    const std::optional<Value> variable = value != nullptr ? variable_like(builder(), *value) : std::nullopt;
    if (variable) {
      carried.names.push_back(name);
      carried.variables.push_back(*variable);
      initial.push_back(*value);
    } else {
      carried.lost[name] = {
          fmt::format("the run-time loop on line {} sets it, and can carry only a number or tile that was set before",
                      loop.location.line)};
    }
  }
  assign_all(builder(), carried.variables, initial);
  end_carrying(carried, scope);
  return carried;
}

void Interpreter::carry_round(const Statement& loop, Carried& carried, const ir::Block& test, Scope& scope) {
  location_ = loop.location;
  Values variables;
  Values values;
  for (size_t i = 0; i < carried.names.size(); ++i) {
    const Value& variable = carried.variables[i];
    const Value& value = scope.names[carried.names[i]];
    if (can_hold(variable, value) && (!variable.is_truth() || value.is_truth())) {
      variables.push_back(variable);
      values.push_back(value);
      continue;
    }
    const std::string change =
        value.is<Unusable>() ? value.get<Unusable>()->reason
                             : fmt::format("the loop on line {} turns it from {} into {}", loop.location.line,
                                           variable.is_truth() ? "True or False" : describe(variable), describe(value));
    if (reads(test, variable) || reads(builder().block(), variable))
      refuse("'{}' must keep its type: {}", carried.names[i], change);
    carried.lost[carried.names[i]] = {change};
  }
  assign_all(builder(), variables, values);
}

void Interpreter::end_carrying(const Carried& carried, Scope& scope) {
  for (size_t i = 0; i < carried.names.size(); ++i) {
    scope.names[carried.names[i]] = carried.variables[i];
    note_name(carried.names[i], carried.variables[i]);
  }
  for (const auto& [name, unusable] : carried.lost) scope.names[name] = unusable;
}

}  // namespace tpusim::compiler
