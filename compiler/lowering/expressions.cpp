#include <utility>

#include "compiler/lowering/arithmetic.hpp"
#include "compiler/lowering/constants.hpp"
#include "compiler/lowering/interpreter.hpp"
#include "compiler/lowering/job_values.hpp"
#include "compiler/lowering/layout.hpp"
#include "compiler/lowering/references.hpp"
#include "compiler/lowering/scalars.hpp"

namespace tpusim::compiler {
namespace {

Value make_slice(const Values& parts) {
  const auto bound = [&](size_t i) -> std::optional<int64_t> {
    if (parts[i].is<Scalar>())
      refuse("a slice's bounds must be constants; for a run-time start, write ds(start, size)");
    return parts[i].is<None>() ? std::nullopt : std::optional(parts[i].integer("a slice's bound"));
  };
  const Slice slice{bound(0), bound(1), bound(2).value_or(1)};
  if (slice.step < 1 || slice.step > max_dimension) refuse("a slice's step must be from 1 to {}", max_dimension);
  return slice;
}

Value format_pieces(const Values& pieces) {
  Value text = std::string();
  for (const Value& piece : pieces) {
    if (piece.is_run_time()) refuse("a string can hold only constants; print(\"text\", x) shows a run-time value");
    text = fold_binary("+", text, to_text(piece));
  }
  return text;
}

Value chip_attribute(const Chip& chip, const std::string& key) {
  if (key == "name") return chip.name;
  for (const ChipFigure& figure : chip_figures()) {
    if (figure.key.starts_with(key + ".")) return ChipPart{key + "."};
  }
  const ChipFigure& figure = chip_figure(key);
  return figure.is_integer ? Value(static_cast<int64_t>(figure.get(chip))) : Value(figure.get(chip));
}

Value contains(Builder& builder, const Value& list, const Value& wanted) {
  Value found = false;
  const List elements = list.list("what follows `in`");
  for (const Value& element : *elements) found = binary(builder, "|", found, binary(builder, "==", wanted, element));
  return found;
}

}  // namespace

Value Interpreter::evaluate(const Expression& expression, Scope& scope) {
  const Location outer = std::exchange(location_, expression.location);
  ++depth_;
  count_work();
  Value value = evaluate_kind(expression, scope);
  // Copying an element is cheaper than a step, but not free.
  const bool is_new_list = value.is<List>() && value.get<List>()->use_count() == 1;
  if (is_new_list || value.is<std::string>()) count_work(weight(value) / (is_new_list ? 2 : 256));
  --depth_;
  location_ = outer.line == 0 ? location_ : outer;
  return value;
}

Values Interpreter::evaluate_parts(const Expression& expression, size_t first, Scope& scope) {
  Values values;
  for (size_t i = first; i < expression.parts.size(); ++i) values.push_back(evaluate(expression.parts[i], scope));
  return values;
}

Value Interpreter::evaluate_kind(const Expression& expression, Scope& scope) {
  const auto part = [&](size_t i) { return evaluate(expression.parts[i], scope); };
  switch (expression.kind) {
    case Expression::Kind::ellipsis: return Ellipsis{};
    case Expression::Kind::name: return lookup(expression.text, scope);
    case Expression::Kind::formatted: return format_pieces(evaluate_parts(expression, 0, scope));
    case Expression::Kind::list: return make_list(evaluate_parts(expression, 0, scope));
    case Expression::Kind::slice: return make_slice(evaluate_parts(expression, 0, scope));
    case Expression::Kind::comprehension: return comprehension(expression, scope);
    case Expression::Kind::comparison: return comparison(expression, scope);
    case Expression::Kind::call: return call(expression, scope);
    case Expression::Kind::keyword: return part(0);
    case Expression::Kind::attribute: return attribute(part(0), expression.text);
    case Expression::Kind::unary: return unary(builder(), expression.text, part(0));
    case Expression::Kind::conditional:
      return choose(
          condition(expression.parts[0], scope), [&] { return part(1); }, [&] { return part(2); });
    case Expression::Kind::binary: {
      if (expression.text == "and" || expression.text == "or") return logical(expression, scope);
      const Value left = part(0);
      return apply_binary(expression.text, left, part(1));
    }
    case Expression::Kind::subscript: {
      const Value object = part(0);
      return subscript(object, evaluate_parts(expression, 1, scope));
    }
    default: return from_setting(expression.literal);
  }
}

Value Interpreter::apply_binary(const std::string& symbol, const Value& left, const Value& right) {
  if (symbol == "@")
    return call_builtin(*find_builtin("dot").value_or(Value()).get<BuiltinFunction>(), {{left, right}});
  if (symbol == "is" || symbol == "is not")
    return (left.kind() == right.kind() && same(left, right)) == (symbol == "is");
  if (symbol.ends_with("in")) count_work(weight(right.list("what follows `in`")));
  if (symbol == "in") return contains(builder(), right, left);
  if (symbol == "not in") return unary(builder(), "not", contains(builder(), right, left));
  return binary(builder(), symbol, left, right);
}

Value Interpreter::logical(const Expression& expression, Scope& scope) {
  const Value left = as_scalar(builder(), evaluate(expression.parts[0], scope));
  if (left.is<TileValue>())
    refuse("'{}' does not apply to a tile; use {}", expression.text, expression.text == "or" ? '|' : '&');
  const bool is_or = expression.text == "or";
  const auto decided = [&] { return left.is_truth() ? Value(is_or) : left; };
  const auto right = [&] {
    const Value value = evaluate(expression.parts[1], scope);
    return left.is<Scalar>() ? as_scalar(builder(), value) : value;
  };
  return is_or ? choose(left, decided, right) : choose(left, right, decided);
}

Value Interpreter::comparison(const Expression& expression, Scope& scope) {
  Value left = evaluate(expression.parts[0], scope);
  Value all;
  for (size_t i = 1; i < expression.parts.size() && !same(all, false); ++i) {
    Value right = evaluate(expression.parts[i].parts[0], scope);
    const Value holds = apply_binary(expression.parts[i].text, left, right);
    all = i == 1 ? holds : binary(builder(), "&", all, holds);
    left = std::move(right);
  }
  return all;
}

Value Interpreter::comprehension(const Expression& expression, Scope& scope) {
  const std::vector<Expression>& parts = expression.parts;
  Scope inner{&scope};
  Values elements;
  int64_t size = 0;
  const std::function<void(size_t)> run_clause = [&](size_t target) {
    if (target == parts.size()) {
      elements.push_back(evaluate(parts[0], inner));
      check_list_size(size += weight(elements.back()));
      return;
    }
    const List items = evaluate(parts[target + 1], inner).list("what follows `in`");
    const Expression& filter = parts[target + 2];
    ++depth_;
    for (const Value& item : *items) {
      assign(parts[target], item, inner);
      if (filter.is_none() || evaluate(filter, inner).constant_truth("the condition")) run_clause(target + 3);
    }
    --depth_;
  };
  run_clause(1);
  return make_list(std::move(elements));
}

Value Interpreter::attribute(const Value& object, const std::string& name) {
  std::vector<std::string> known;
  if (const auto* part = object.get<ChipPart>()) return chip_attribute(request_.chip, part->prefix + name);
  if (const auto* dtype = object.get<DType>()) {
    if (name == "bits") return int64_t{bit_size(*dtype)};
    if (name == "bytes") return bit_size(*dtype) < 8 ? Value(bit_size(*dtype) / 8.0) : Value(chip_bytes(*dtype, 1));
    if (name == "is_float") return is_float(*dtype);
    known = {"bits", "bytes", "is_float"};
  } else if (object.is<TileValue, Reference>()) {
    const bool is_tile = object.is<TileValue>();
    const Type type = is_tile ? object.tile("").type : object.view("").type();
    if (name == "shape") return make_list(type.shape);
    if (name == "dtype") return type.dtype;
    if (name == "T" && is_tile) return transpose(builder(), object.tile(""));
    if (name == "at" && !is_tile) return Reference{object.view(""), true};
    if (const std::optional<Value> method = find_builtin("." + name)) {
      return BuiltinFunction{method->get<BuiltinFunction>()->builtin, make_list(Values{object})};
    }
    if (name == "astype") refuse("there is no 'astype'; call the type, as in f32(x)");
    known = {"shape", "dtype", "reshape", "bitcast", is_tile ? "T" : "at"};
  }
  refuse("{} has no attribute '{}'; {}", describe(object), name, suggest(name, known));
}

Value Interpreter::subscript(const Value& object, const Values& indices) {
  if (const auto* tile = object.get<TileValue>()) return index_tile(builder(), *tile, indices);
  if (const auto* reference = object.get<Reference>()) {
    const View part = part_of(reference->view, indices);
    const bool is_loadable = part.space == Space::vmem || part.space == Space::smem;
    return is_loadable && !reference->is_at ? load(builder(), part) : Reference{part};
  }
  if (object.is<DType, TensorType>()) {
    TensorType type = object.is<DType>() ? TensorType{{object.dtype(""), {}}} : *object.get<TensorType>();
    const bool is_one_list = indices.size() == 1 && indices[0].is<List>();
    type.type.shape = (is_one_list ? indices[0] : Value(make_list(indices))).shape("the shape");
    check_shape(type.type.shape);
    return type;
  }
  if (!object.is<List, Count>() || indices.size() != 1)
    refuse("{} cannot take {} indices", describe(object), indices.size());
  return index_list(*object.list(""), indices[0]);
}

}  // namespace tpusim::compiler
