#include "compiler/lowering/variables.hpp"

#include <algorithm>
#include <utility>

#include "compiler/lowering/layout.hpp"
#include "isa/operands.hpp"

namespace tpusim::compiler {
namespace {

void flatten(const Value& value, Values& leaves) {
  if (!value.is<List>()) {
    leaves.push_back(value);
    return;
  }
  for (const Value& element : **value.get<List>()) flatten(element, leaves);
}

void move(Builder& builder, const Value& variable, const Value& value) {
  if (const auto* tile = variable.get<TileValue>()) {
    builder.emit(Opcode::broadcast, {tile->id, as_operand(value, tile->type.dtype, "the value")});
  } else {
    builder.emit(Opcode::s_move, {variable.scalar(""), value.scalar("the value")});
  }
}

bool is_register(const Value& value, const Value& variable) {
  if (value.is<TileValue>() && variable.is<TileValue>()) return value.tile("").id == variable.tile("").id;
  return value.is<Scalar>() && same(value, variable);
}

}  // namespace

void collect_assigned(const Expression& target, std::set<std::string>& names) {
  if (target.kind == Expression::Kind::name) names.insert(target.text);
  if (target.kind != Expression::Kind::list) return;
  for (const Expression& element : target.parts) collect_assigned(element, names);
}

void collect_assigned(const std::vector<Statement>& statements, std::set<std::string>& names) {
  using Kind = Statement::Kind;
  for (const Statement& statement : statements) {
    const Kind kind = statement.kind;
    if (kind == Kind::assign || kind == Kind::update || kind == Kind::for_loop) {
      collect_assigned(statement.expressions.front(), names);
    }
    if (kind == Kind::function || kind == Kind::scratch) {
      names.insert(statement.name);
    } else {
      collect_assigned(statement.body, names);
      collect_assigned(statement.otherwise, names);
    }
  }
}

std::optional<Value> merge(Builder& builder, const Value& first, ir::Block& first_arm, const Value& second,
                           ir::Block& second_arm) {
  if (same(first, second)) return first;
  if (first.is<List>() && second.is<List>() && first.list("")->size() == second.list("")->size()) {
    Values elements;
    for (size_t i = 0; i < first.list("")->size(); ++i) {
      const std::optional<Value> element =
          merge(builder, first.list("")->at(i), first_arm, second.list("")->at(i), second_arm);
      if (!element) return std::nullopt;
      elements.push_back(*element);
    }
    return make_list(std::move(elements));
  }
  const bool second_decides = !first.is<TileValue>() && second.is<TileValue, double>();
  std::optional<Value> variable = variable_like(builder, second_decides ? second : first);
  if (!variable || !can_hold(*variable, first) || !can_hold(*variable, second)) return std::nullopt;
  builder.inside(first_arm, [&] { move(builder, *variable, first); });
  builder.inside(second_arm, [&] { move(builder, *variable, second); });
  return variable->is<Scalar>() ? from_operand(variable->scalar(""), first.is_truth() && second.is_truth()) : variable;
}

std::optional<Value> variable_like(Builder& builder, const Value& value) {
  if (value.fits_scalar()) return Scalar{builder.new_scalar(), value.is_truth()};
  if (value.is<double, TileValue>()) {
    const Type type = value.is<double>() ? Type{DType::f32, {}} : value.tile("").type;
    return TileValue{builder.new_tile(type), type};
  }
  if (!value.is<List>()) return std::nullopt;
  Values elements;
  for (const Value& element : **value.get<List>()) {
    const std::optional<Value> variable = variable_like(builder, element);
    if (!variable) return std::nullopt;
    elements.push_back(*variable);
  }
  return make_list(std::move(elements));
}

bool can_hold(const Value& variable, const Value& value) {
  if (variable.is<Scalar>()) return value.fits_scalar();
  if (const auto* tile = variable.get<TileValue>()) {
    if (value.is<TileValue>()) return value.tile("").type == tile->type;
    return value.fits_scalar() || (value.is<double>() && is_float(tile->type.dtype));
  }
  return value.is<List>() && std::ranges::equal(**variable.get<List>(), **value.get<List>(), can_hold);
}

void assign_all(Builder& builder, const Values& variables, const Values& values) {
  Values targets;
  Values sources;
  flatten(make_list(variables), targets);
  flatten(make_list(values), sources);
  for (size_t i = 0; i < sources.size(); ++i) {
    const auto overwrites = [&](const Value& target) { return is_register(sources[i], target); };
    if (std::none_of(targets.begin(), targets.begin() + static_cast<ptrdiff_t>(i), overwrites)) continue;
    const Value saved = variable_like(builder, sources[i]).value_or(Value());
    move(builder, saved, std::exchange(sources[i], saved));
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!is_register(sources[i], targets[i])) move(builder, targets[i], sources[i]);
  }
}

bool reads(const ir::Block& block, const Value& variable) {
  Values leaves;
  flatten(variable, leaves);
  std::set<size_t> keys;
  for (const Value& leaf : leaves) {
    keys.insert(leaf.is<Scalar>() ? ir::key_of(leaf.get<Scalar>()->id) : ir::key_of(leaf.tile("").id));
  }
  bool found = false;
  ir::for_each_instruction(block, [&](const Instruction& instruction) {
    for_each_read(instruction, [&](auto value) { found = found || keys.contains(ir::key_of(value)); });
  });
  return found;
}

}  // namespace tpusim::compiler
