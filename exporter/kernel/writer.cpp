#include "exporter/kernel/writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "exporter/kernel/rules.hpp"
#include "exporter/python/text.hpp"
#include "support/text.hpp"

namespace tpusim::exporter {
namespace {

size_t key_in(const Operand& result) {
  const auto* scalar = std::get_if<ScalarRegister>(&result);
  return scalar != nullptr ? ir::key_of(*scalar) : ir::key_of(std::get<TileRegister>(result));
}

}  // namespace

Value literal(double number, DType dtype) { return {{dtype, {}}, std::nullopt, number}; }

std::string text_of(const Value& value, Binding needs) {
  if (value.variable) return use_mark(*value.variable, needs);
  if (value.type.dtype == DType::boolean) return value.number != 0 ? "True" : "False";
  const bool is_whole = !is_float(value.type.dtype);
  const std::string text = is_whole ? std::to_string(static_cast<int64_t>(value.number)) : float_literal(value.number);
  if (is_whole && value.number > INT32_MAX) return fmt::format("jnp.uint32({})", text);
  return text.starts_with('-') && needs == Binding::atom ? "(" + text + ")" : text;
}

Writer::Writer(const Program& program, const Launch& launch, Findings& findings)
    : program_(program), launch_(launch), findings_(findings), values_(ir::key_count(launch.code.stage)) {
  std::vector<std::string> axes;
  for (const MeshAxis& axis : program.mesh) axes.push_back(string_literal(axis.name));
  if (axes.empty()) return;
  const std::string number = fmt::format("lax.axis_index({})", axes.size() == 1 ? axes.front() : tuple_of(axes));
  own_chip_ = keep_name(let({DType::i32, {}}, number), "chip");
}

int Writer::new_variable(std::string hint, bool is_kept) {
  variables_.push_back({std::move(hint), is_kept});
  return static_cast<int>(variables_.size()) - 1;
}

const Ref& Writer::ref(const View& view) const {
  return (view.space == Space::hbm ? tensors_ : buffers_).at(view.index);
}

Value Writer::value(const Operand& operand) const {
  if (const auto* integer = std::get_if<int64_t>(&operand)) return literal(static_cast<double>(*integer));
  if (const auto* number = std::get_if<double>(&operand)) return literal(*number, DType::f32);
  const std::optional<Value>& known = values_[key_in(operand)];
  if (!known) refuse_here("Pallas needs this value before the kernel starts; compute it from prefetched tables alone");
  return *known;
}

void Writer::set(const Operand& result, const Value& value) {
  replaced_.emplace_back(key_in(result), std::exchange(values_[key_in(result)], value));
}

Value Writer::let(const Type& type, std::string expression, Binding binding, Effects effects) {
  const int variable =
      new_variable(type.dtype == DType::boolean ? (type.rank() > 0 ? "mask" : "holds") : "value", false);
  statements_.push_back({std::move(expression), variable, binding, effects, {source_}});
  return {type, variable};
}

void Writer::act(std::string statement) {
  statements_.push_back({.text = std::move(statement), .effects = {.writes = true}, .sources = {source_}});
}

Value Writer::name_like(const Value& value, const Value& other) {
  return other.variable && variables_[*other.variable].hint != "value"
             ? suggest_name(value, variables_[*other.variable].hint)
             : value;
}

void Writer::give_back(const std::string& expression) { statements_.push_back({.text = "return " + expression}); }

Value Writer::suggest_name(const Value& value, const std::string& hint) {
  if (value.variable && !variables_[*value.variable].is_kept) variables_[*value.variable].hint = hint;
  return value;
}

void Writer::name_as_item(const Value& value, const std::string& list, size_t key, int position) {
  if (value.variable && !variables_[*value.variable].is_kept) variables_[*value.variable] = {list, true, position, key};
}

Value Writer::keep_name(const Value& value, const std::string& name) {
  variables_[*value.variable] = {name, true};
  return value;
}

// The three instructions of `x[...] += y`, or of `-=` or `*=`. Once the store is replaced, the others are dead.
bool Writer::is_update(const ir::Node& load, const ir::Node& operation, const ir::Node& store) const {
  const std::vector<Operand>& loaded = load.instruction.operands;
  const std::vector<Operand>& computed = operation.instruction.operands;
  const Opcode opcode = operation.instruction.opcode;
  return load.instruction.opcode == Opcode::load && store.instruction.opcode == Opcode::store &&
         (opcode == Opcode::add || opcode == Opcode::subtract || opcode == Opcode::multiply) &&
         computed[1] == loaded[0] && store.instruction.operands == std::vector{loaded[1], computed[0]} &&
         name_of(computed[0]) == "value";
}

void Writer::write(const ir::Block& block) {
  for (size_t i = 0; i < block.size(); ++i) {
    const ir::Node& node = block[i];
    previous_ = i > 0 && block[i - 1].is_instruction() ? &block[i - 1].instruction : nullptr;
    source_ = node.instruction.source;
    if (i >= 2 && is_update(block[i - 2], block[i - 1], node) &&
        translate_update(*this, block[i - 1].instruction, std::get<View>(node.instruction.operands.front())))
      continue;
    if (node.is_instruction()) {
      write_instruction(node.instruction);
    } else if (node.kind == ir::Node::Kind::branch) {
      write_branch(node);
    } else if (const auto counted = launch_.code.spelling.loops.find(node.condition);
               counted != launch_.code.spelling.loops.end()) {
      write_counted_loop(node, counted->second);
    } else {
      write_while_loop(node);
    }
  }
}

void Writer::write_instruction(const Instruction& instruction) {
  const size_t first_new = variables_.size();
  const std::optional<Value> result = translate(*this, instruction);
  if (!result) return;
  set(instruction.operands.front(), *result);
  const auto name = launch_.code.spelling.names.find(key_in(instruction.operands.front()));
  if (!result->variable || name == launch_.code.spelling.names.end() || name->second.text.empty()) return;
  // A move hands a value to the next trip of a loop, or out of a branch, where it gets its name.
  const bool is_move = instruction.opcode == Opcode::s_move || instruction.opcode == Opcode::broadcast;
  Variable& variable = variables_[*result->variable];
  if (is_move ? static_cast<size_t>(*result->variable) < first_new : variable.is_kept) return;
  variable = {name->second.text, name->second.is_assigned && !is_move, name->second.item, name->second.list};
}

template <typename WriteBody>
Effects Writer::define(const std::string& header, const WriteBody& write_body) {
  Statement function{.text = header, .sources = {source_}, .has_body = true};
  const size_t known = replaced_.size();
  Statements outer = take_statements();
  write_body(function.text);
  function.body = std::exchange(statements_, std::move(outer));
  for (; replaced_.size() > known; replaced_.pop_back()) values_[replaced_.back().first] = replaced_.back().second;
  source_ = function.sources.front();

  Effects effects;
  for (const Statement& statement : function.body) effects |= statement.effects;
  // A decorator runs the function at once.
  if (header.starts_with('@')) function.effects = {.writes = true};
  statements_.push_back(std::move(function));
  return effects;
}

// The variables that a branch merges, or that a loop carries.
Writer::Registers Writer::changed_by(const ir::Node& node) const {
  const Keys in_first = keys_written(node.first);
  const Keys in_second = keys_written(node.second);
  Keys in_either = in_first;
  in_either.insert(in_second.begin(), in_second.end());
  Registers registers;
  for (const size_t key : in_either) {
    if (values_[key] || (in_first.contains(key) && in_second.contains(key))) registers.push_back(register_of(key));
  }
  return registers;
}

std::string Writer::name_of(const Operand& result) const {
  const auto name = launch_.code.spelling.names.find(key_in(result));
  return name == launch_.code.spelling.names.end() || name->second.text.empty() ? "value" : name->second.text;
}

int Writer::bind_anew(const Operand& result) {
  const int variable = new_variable(name_of(result));
  set(result,
      {std::holds_alternative<TileRegister>(result) ? stage().type_of(result) : Type{DType::i32, {}}, variable});
  return variable;
}

// One value stands for itself, and several make a tuple. A truth value travels as an integer.
std::string Writer::packed(const Registers& registers) {
  std::vector<std::string> items;
  for (const Operand& result : registers) {
    const Value own = value(result);
    items.push_back(
        text_of(typed(*this, std::holds_alternative<TileRegister>(result) ? own : cast(*this, own, DType::i32))));
  }
  return items.size() == 1 ? items.front() : tuple_of(items);
}

std::string Writer::bind_targets(const Registers& registers) {
  std::vector<std::string> targets;
  for (const Operand& result : registers) targets.push_back(target_mark(bind_anew(result)));
  return join(targets);
}

// Returns the one parameter through which a loop's function gets what is carried.
std::string Writer::bind_carry(const Registers& registers) {
  if (registers.size() == 1) return parameter_mark(bind_anew(registers.front()));
  if (registers.empty()) return "_";
  const int carry = new_variable("carry");
  statements_.push_back({.text = fmt::format("{} = {}", bind_targets(registers), use_mark(carry))});
  return parameter_mark(carry);
}

void Writer::assign(const Registers& registers, const std::string& call, Effects effects) {
  const std::string text = registers.empty() ? call : fmt::format("{} = {}", bind_targets(registers), call);
  statements_.push_back({.text = text, .effects = effects, .sources = {source_}});
}

void Writer::write_branch(const ir::Node& branch) {
  // Pallas's loops test for their first trip themselves.
  if (branch.first.size() == 1 && branch.first.front().kind == ir::Node::Kind::loop) {
    const auto counted = launch_.code.spelling.loops.find(branch.first.front().condition);
    if (counted != launch_.code.spelling.loops.end() && counted->second.has_trips == Operand(branch.condition))
      return write(branch.first);
  }
  const Value holds = cast(*this, value(branch.condition), DType::boolean);
  const Registers merged = changed_by(branch);
  if (merged.empty()) {
    const auto when = [&](const Value& condition, const ir::Block& arm) {
      define(fmt::format("@pl.when({})\ndef _():", text_of(condition)), [&](std::string&) { write(arm); });
    };
    if (!branch.first.empty()) when(holds, branch.first);
    if (!branch.second.empty()) when(inverted(*this, holds), branch.second);
    return;
  }
  Effects effects;
  const auto arm = [&](const char* name, const ir::Block& code) {
    const int function = new_variable(name, false);
    effects |= define(fmt::format("def {}():", target_mark(function)), [&](std::string&) {
      write(code);
      give_back(packed(merged));
    });
    return use_mark(function);
  };
  const std::string if_true = arm("if_true", branch.first);
  const std::string if_false = arm("if_false", branch.second);
  assign(merged, fmt::format("lax.cond({}, {}, {})", text_of(holds), if_true, if_false), effects);
}

Value Writer::count_trips(const Value& start, const Value& stop, const Value& step) {
  const auto toward = [&](const Value& from, const Value& to, const Value& stride) {
    const Value distance = arithmetic(*this, Opcode::subtract, to, from);
    if (distance.variable || stride.variable)
      return let({DType::i32, {}}, fmt::format("pl.cdiv({}, {})", text_of(distance), text_of(stride)));
    return literal(std::max(std::ceil(distance.number / stride.number), 0.0));
  };
  const auto downward = [&] { return toward(stop, start, arithmetic(*this, Opcode::subtract, literal(0), step)); };
  if (!step.variable) return step.number > 0 ? toward(start, stop, step) : downward();
  const Value down = downward();
  const Value up = toward(start, stop, step);
  return let({DType::i32, {}},
             fmt::format("jnp.where({} < 0, {}, {})", text_of(step, Binding::sum), text_of(down), text_of(up)));
}

void Writer::write_counted_loop(const ir::Node& loop, const ir::CountedLoop& counted) {
  const Value start = cast(*this, value(counted.counter), DType::i32);
  const Value stop = cast(*this, value(counted.stop), DType::i32);
  const Value step = cast(*this, value(counted.step), DType::i32);
  const std::string bounds = step.is(1) ? fmt::format("{}, {}", text_of(start), text_of(stop))
                                        : fmt::format("0, {}", text_of(count_trips(start, stop, step)));
  Registers carried = changed_by(loop);
  std::erase(carried, Operand(counted.counter));

  const auto bind_counter = [&] {
    const std::string name = name_of(counted.counter);
    const Value trip{{DType::i32, {}}, new_variable(step.is(1) && name != "value" ? name : "trip")};
    const Value counter =
        step.is(1) ? trip : arithmetic(*this, Opcode::add, start, arithmetic(*this, Opcode::multiply, trip, step));
    if (!step.is(1)) keep_name(counter, name);
    set(counted.counter, counter);
    return parameter_mark(*trip.variable);
  };
  if (carried.empty()) {
    define(fmt::format("@pl.loop({})\n", bounds), [&](std::string& header) {
      header += fmt::format("def _({}):", bind_counter());
      write(loop.first);
    });
    return;
  }
  const std::string initial = packed(carried);
  const int body = new_variable("loop_body");
  const Effects effects = define("def ", [&](std::string& header) {
    const std::string counter = bind_counter();
    header += fmt::format("{}({}, {}):", target_mark(body), counter, bind_carry(carried));
    write(loop.first);
    give_back(packed(carried));
  });
  assign(carried, fmt::format("lax.fori_loop({}, {}, {})", bounds, use_mark(body), initial), effects);
}

void Writer::write_while_loop(const ir::Node& loop) {
  const Registers carried = changed_by(loop);
  const std::string initial = packed(carried);
  const int test = new_variable("goes_on");
  const int body = new_variable("loop_body");
  Effects effects = define("def ", [&](std::string& header) {
    header += fmt::format("{}({}):", target_mark(test), bind_carry(carried));
    write(loop.first);
    give_back(text_of(typed(*this, cast(*this, value(loop.condition), DType::boolean))));
  });
  effects |= define("def ", [&](std::string& header) {
    header += fmt::format("{}({}):", target_mark(body), bind_carry(carried));
    write(loop.second);
    give_back(packed(carried));
  });
  assign(carried, fmt::format("lax.while_loop({}, {}, {})", use_mark(test), use_mark(body), initial), effects);
}

}  // namespace tpusim::exporter
