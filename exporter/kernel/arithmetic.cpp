#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "exporter/kernel/rules.hpp"
#include "isa/values/scalar.hpp"

namespace tpusim::exporter {
namespace {

// A scalar instruction is spelled like its twin for tiles.
constexpr auto twins = std::to_array<std::pair<Opcode, Opcode>>({
    {Opcode::s_add, Opcode::add},
    {Opcode::s_subtract, Opcode::subtract},
    {Opcode::s_multiply, Opcode::multiply},
    {Opcode::s_quotient, Opcode::quotient},
    {Opcode::s_remainder, Opcode::remainder},
    {Opcode::s_minimum, Opcode::minimum},
    {Opcode::s_maximum, Opcode::maximum},
    {Opcode::s_and, Opcode::bit_and},
    {Opcode::s_or, Opcode::bit_or},
    {Opcode::s_xor, Opcode::bit_xor},
    {Opcode::s_shift_left, Opcode::shift_left},
    {Opcode::s_shift_right, Opcode::shift_right},
    {Opcode::s_shift_logical, Opcode::shift_logical},
    {Opcode::s_equal, Opcode::equal},
    {Opcode::s_not_equal, Opcode::not_equal},
    {Opcode::s_less, Opcode::less},
    {Opcode::s_less_equal, Opcode::less_equal},
});

struct Infix {
  Opcode opcode;
  std::string_view symbol;
  Binding binding;
  std::string_view mirrored = {};  // the same comparison, with its sides swapped
};

constexpr auto infixes = std::to_array<Infix>({
    {Opcode::add, "+", Binding::sum},
    {Opcode::subtract, "-", Binding::sum},
    {Opcode::multiply, "*", Binding::product},
    {Opcode::divide, "/", Binding::product},
    {Opcode::s_divide, "//", Binding::product},
    {Opcode::s_modulo, "%", Binding::product},
    {Opcode::bit_and, "&", Binding::bit_and},
    {Opcode::bit_or, "|", Binding::bit_or},
    {Opcode::bit_xor, "^", Binding::bit_xor},
    {Opcode::shift_left, "<<", Binding::shift},
    {Opcode::shift_right, ">>", Binding::shift},
    {Opcode::equal, "==", Binding::comparison, "=="},
    {Opcode::not_equal, "!=", Binding::comparison, "!="},
    {Opcode::less, "<", Binding::comparison, ">"},
    {Opcode::less_equal, "<=", Binding::comparison, ">="},
});

using Named = std::pair<Opcode, std::string_view>;
constexpr auto functions = std::to_array<Named>({
    {Opcode::minimum, "jnp.minimum"},
    {Opcode::maximum, "jnp.maximum"},
    {Opcode::quotient, "lax.div"},
    {Opcode::remainder, "lax.rem"},
    {Opcode::shift_logical, "lax.shift_right_logical"},
    {Opcode::multiply_high, "_multiply_high"},
    {Opcode::atan2, "jnp.arctan2"},
    {Opcode::power, "jnp.power"},
    {Opcode::absolute, "jnp.abs"},
    {Opcode::floor, "jnp.floor"},
    {Opcode::ceil, "jnp.ceil"},
    {Opcode::round, "jnp.round"},
    {Opcode::sin, "jnp.sin"},
    {Opcode::cos, "jnp.cos"},
    {Opcode::erf, "lax.erf"},
    {Opcode::exp, "jnp.exp"},
    {Opcode::exp2, "jnp.exp2"},
    {Opcode::log, "jnp.log"},
    {Opcode::log2, "jnp.log2"},
    {Opcode::log1p, "jnp.log1p"},
    {Opcode::tanh, "jnp.tanh"},
    {Opcode::sqrt, "jnp.sqrt"},
    {Opcode::rsqrt, "lax.rsqrt"},
    {Opcode::leading_zeros, "lax.clz"},
    {Opcode::count_ones, "lax.population_count"},
});

std::string_view function_for(const Writer& writer, Opcode opcode) {
  const auto* function = std::ranges::find(functions, opcode, &Named::first);
  if (function == functions.end())
    writer.refuse_here("the instruction `{}` has no form in Pallas", info(opcode).mnemonic);
  return function->second;
}

Shape joint_shape(const Value& left, const Value& right) {
  return broadcast_shapes(left.type.shape, right.type.shape).value_or(Shape());
}

Value write_infix(Writer& writer, const Infix& infix, const Value& left, const Value& right) {
  const bool compares = infix.binding == Binding::comparison;
  const Type type{compares ? DType::boolean : left.type.dtype, joint_shape(left, right)};
  // Few remember how the operators on bits rank, so all that is mixed with them gets parentheses.
  const bool is_on_bits = !compares && infix.binding < Binding::sum;
  const Binding tighter =
      is_on_bits ? Binding::unary : std::max(Binding::sum, static_cast<Binding>(static_cast<char>(infix.binding) + 1));
  const Binding leftward = compares || is_on_bits ? tighter : infix.binding;
  const bool mirrors = compares && !left.variable;
  return writer.let(type,
                    fmt::format("{} {} {}", text_of(mirrors ? right : left, leftward),
                                mirrors ? infix.mirrored : infix.symbol, text_of(mirrors ? left : right, tighter)),
                    infix.binding);
}

Value write_call(Writer& writer, Opcode opcode, Value left, Value right) {
  const std::string_view function = function_for(writer, opcode);
  const Type type{left.type.dtype, joint_shape(left, right)};
  for (Value* side : {&left, &right}) {
    if (function.starts_with("jnp.")) continue;
    // These neither promote a Python number nor add axes.
    if (type.dtype != DType::i32 || opcode == Opcode::multiply_high) *side = typed(writer, *side);
    if (side->type.rank() > 0 && side->type.rank() < type.rank()) *side = broadcast_to(writer, *side, type.shape);
  }
  return writer.let(type, fmt::format("{}({}, {})", function, text_of(left), text_of(right)));
}

Value negated(Writer& writer, const Value& value) {
  return writer.let(value.type, "-" + text_of(typed(writer, value), Binding::atom), Binding::unary);
}

bool may_be_truth(const Value& value) { return value.type.dtype == DType::boolean || value.is(0) || value.is(1); }

// Two scalars are truth values if one is known to be, and the other may be.
DType scalar_dtype(const Value& left, const Value& right) {
  const bool has_truth = left.type.dtype == DType::boolean || right.type.dtype == DType::boolean;
  return has_truth && may_be_truth(left) && may_be_truth(right) ? DType::boolean : DType::i32;
}

Value selected(Writer& writer, const Value& condition, Value if_set, Value otherwise, DType dtype) {
  const Value mask = cast(writer, condition, DType::boolean);
  if_set = cast(writer, if_set, dtype);
  otherwise = cast(writer, otherwise, dtype);
  if (dtype == DType::boolean && mask.variable) {
    if (otherwise.is(0) || otherwise.variable == mask.variable)
      return arithmetic(writer, Opcode::bit_and, mask, if_set);
    if (if_set.is(1) || if_set.variable == mask.variable) return arithmetic(writer, Opcode::bit_or, mask, otherwise);
  }
  if (!if_set.variable && !otherwise.variable && dtype != DType::f32 && dtype != DType::i32)
    if_set = typed(writer, if_set);
  const Shape shape = broadcast_shapes(mask.type.shape, joint_shape(if_set, otherwise)).value_or(Shape());
  return writer.let({dtype, shape},
                    fmt::format("jnp.where({}, {}, {})", text_of(mask), text_of(if_set), text_of(otherwise)));
}

Value on_scalars(Writer& writer, const Instruction& instruction) {
  const auto operand = [&](size_t position) { return writer.value(instruction.operands[position]); };
  if (instruction.opcode == Opcode::s_move) return operand(1);
  if (instruction.opcode == Opcode::s_read) return reshaped(writer, cast(writer, operand(1), DType::i32), {});
  if (instruction.opcode == Opcode::s_select)
    return selected(writer, operand(1), operand(2), operand(3), scalar_dtype(operand(2), operand(3)));

  const auto* twin = std::ranges::find(twins, instruction.opcode, &std::pair<Opcode, Opcode>::first);
  const Opcode opcode = twin != twins.end() ? twin->second : instruction.opcode;
  Value left = operand(1);
  const Value right = operand(2);
  if (left.type.dtype == DType::boolean && right.is(0) && opcode == Opcode::equal) return inverted(writer, left);
  if (left.type.dtype == DType::boolean && right.is(0) && opcode == Opcode::not_equal) return left;
  const DType dtype = has(opcode, Traits::moves_bits) ? scalar_dtype(left, right) : DType::i32;
  const Value first = cast(writer, left, dtype);
  return arithmetic(writer, opcode, first, cast(writer, right, dtype));
}

}  // namespace

Value inverted(Writer& writer, const Value& value) {
  return writer.let(value.type, "~" + text_of(typed(writer, value), Binding::atom), Binding::unary);
}

Value arithmetic(Writer& writer, Opcode opcode, Value left, Value right) {
  const DType dtype = left.type.dtype;
  if (dtype == DType::i32 && opcode == Opcode::subtract) {
    if (!left.variable && !right.variable)
      return literal(
          compute_scalar(Opcode::s_subtract, static_cast<int32_t>(left.number), static_cast<int32_t>(right.number)));
    if (left.is(0)) return negated(writer, right);
    if (right.is(0)) return left;
  }
  if (dtype == DType::i32 && opcode == Opcode::add && left.is(0)) return right;
  if (!left.variable && !right.variable) left = typed(writer, left);
  if ((opcode == Opcode::add || opcode == Opcode::subtract) && !right.variable && right.number < 0 &&
      (is_float(dtype) || right.number > static_cast<double>(range_of(dtype).lowest)))
    return arithmetic(writer, opcode == Opcode::add ? Opcode::subtract : Opcode::add, left,
                      literal(-right.number, dtype));
  if (opcode == Opcode::bit_xor && right.is(dtype == DType::boolean ? 1 : -1)) return inverted(writer, left);
  if (opcode == Opcode::shift_left || opcode == Opcode::shift_right || opcode == Opcode::shift_logical) {
    // The language counts shifts modulo 32, and JAX does not.
    right = right.variable ? arithmetic(writer, Opcode::bit_and, right, cast(writer, literal(word_bits - 1), dtype))
                           : literal(static_cast<double>(static_cast<int64_t>(right.number) & (word_bits - 1)), dtype);
  }
  const auto* infix = std::ranges::find(infixes, opcode, &Infix::opcode);
  return infix != infixes.end() ? write_infix(writer, *infix, left, right) : write_call(writer, opcode, left, right);
}

Value translate_arithmetic(Writer& writer, const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  if (info(opcode).unit == Unit::scalar) return on_scalars(writer, instruction);
  const std::vector<Operand>& operands = instruction.operands;
  const Type& type = writer.stage().type_of(operands[0]);
  if (opcode == Opcode::select) {
    return selected(writer, writer.value(operands[1]), writer.value(operands[2]), writer.value(operands[3]),
                    type.dtype);
  }
  if (operands.size() == 2) {
    const Value value = typed(writer, writer.value(operands[1]));
    if (opcode == Opcode::negate) return negated(writer, value);
    if (opcode == Opcode::reciprocal) return arithmetic(writer, Opcode::divide, literal(1, type.dtype), value);
    return writer.let(type, fmt::format("{}({})", function_for(writer, opcode), text_of(value)));
  }

  const bool has_left_tile = std::holds_alternative<TileRegister>(operands[1]);
  const DType dtype =
      is_comparison(opcode) ? writer.stage().type_of(operands[has_left_tile ? 1 : 2]).dtype : type.dtype;
  const Value left = cast(writer, writer.value(operands[1]), dtype);
  const Value right = cast(writer, writer.value(operands[2]), dtype);
  Value result = arithmetic(writer, opcode, left, right);
  const bool may_divide_by_zero = (opcode == Opcode::quotient || opcode == Opcode::remainder) && !is_float(dtype) &&
                                  (right.variable || right.is(0));
  if (!may_divide_by_zero) return result;
  return selected(writer, arithmetic(writer, Opcode::equal, right, literal(0, dtype)), literal(0), result, dtype);
}

}  // namespace tpusim::exporter
