#include <algorithm>
#include <sstream>

#include "compiler/lowering/arithmetic.hpp"
#include "compiler/lowering/interpreter.hpp"
#include "support/text.hpp"

namespace tpusim::compiler {
namespace {

struct Parameter {
  std::string name;
  std::optional<Value> fallback;
};

Values bind_arguments(std::string_view function, const std::vector<Parameter>& parameters, Values positional,
                      const std::vector<std::pair<std::string, Value>>& keywords) {
  std::vector<std::string> names;
  std::ranges::transform(parameters, std::back_inserter(names), &Parameter::name);
  if (positional.size() > names.size()) {
    refuse("{}({}) takes {} arguments, not {}", function, join(names), names.size(), positional.size());
  }
  for (const auto& [name, value] : keywords) {
    const auto position = static_cast<size_t>(std::ranges::find(names, name) - names.begin());
    if (position == names.size()) refuse("{} has no parameter '{}'; {}", function, name, suggest(name, names));
    if (position < positional.size() || std::ranges::count(keywords, name, &std::pair<std::string, Value>::first) > 1) {
      refuse("this call gives '{}' twice", name);
    }
  }
  for (size_t i = positional.size(); i < parameters.size(); ++i) {
    const auto keyword = std::ranges::find(keywords, names[i], &std::pair<std::string, Value>::first);
    const std::optional<Value> value = keyword != keywords.end() ? keyword->second : parameters[i].fallback;
    if (!value) refuse("this call of {}({}) lacks '{}'", function, join(names), names[i]);
    positional.push_back(*value);
  }
  return positional;
}

}  // namespace

Value Interpreter::call(const Expression& expression, Scope& scope) {
  const Value callee = evaluate(expression.parts[0], scope);
  Arguments arguments;
  for (size_t i = 1; i < expression.parts.size(); ++i) {
    const Expression& argument = expression.parts[i];
    if (argument.kind == Expression::Kind::keyword) {
      arguments.keywords.emplace_back(argument.text, evaluate(argument, scope));
    } else {
      if (!arguments.keywords.empty()) refuse("the arguments with names must come last");
      arguments.positional.push_back(evaluate(argument, scope));
    }
  }
  if (const auto* function = callee.get<Function>()) return call_function(*function, std::move(arguments));
  if (const auto* builtin = callee.get<BuiltinFunction>()) return call_builtin(*builtin, std::move(arguments));
  if (!callee.is<DType>()) callee.must_be("what is called", "a function or an element type");
  const Values converted =
      bind_arguments(to_text(callee), {{"x"}}, std::move(arguments.positional), arguments.keywords);
  return convert(builder(), converted[0], callee.dtype(""));
}

Value Interpreter::call_function(const Function& function, Arguments arguments) {
  const Statement& definition = *function.definition;
  std::vector<Parameter> parameters;
  for (const Expression& parameter : definition.expressions) {
    const bool has_default = parameter.kind == Expression::Kind::keyword;
    parameters.push_back(
        {parameter.text, has_default ? std::optional((*function.defaults)[parameters.size()]) : std::nullopt});
  }
  Values values = bind_arguments(definition.name, parameters, std::move(arguments.positional), arguments.keywords);
  auto scope = std::make_unique<Scope>(Scope{function.enclosing});
  for (size_t i = 0; i < values.size(); ++i) {
    note_name(parameters[i].name, values[i], false);
    scope->names[parameters[i].name] = std::move(values[i]);
  }

  const SourceLine caller = builder().source();
  calls_.push_back(location_);
  Value result = run(definition.body, *scope).value_or(Value());
  calls_.pop_back();
  builder().set_source(caller);
  retire(std::move(scope));
  return result;
}

Value Interpreter::call_builtin(const BuiltinFunction& function, Arguments arguments) {
  const Builtin& builtin = *function.builtin;
  Values values = std::move(arguments.positional);
  values.insert(values.begin(), function.receiver->begin(), function.receiver->end());
  if (builtin.parameters == "*") {
    if (!arguments.keywords.empty()) refuse("the arguments of {} have no names", builtin.name);
  } else {
    std::vector<Parameter> parameters;
    std::istringstream words{std::string(builtin.parameters)};
    for (std::string word; words >> word;) {
      parameters.push_back(word.ends_with('?') ? Parameter{word.substr(0, word.size() - 1), Value()} : Parameter{word});
    }
    values = bind_arguments(builtin.name, parameters, std::move(values), arguments.keywords);
  }
  for (const Value& value : values) {
    if (value.is<List, Count>() && (builtin.name != "len" || value.is<Count>())) count_work(weight(value.list("")) / 2);
  }
  return builtin.call({request_, compiled_, stages_, header_.get()}, values);
}

}  // namespace tpusim::compiler
