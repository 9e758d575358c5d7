#include "compiler/lowering/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/lowering/constants.hpp"
#include "compiler/lowering/layout.hpp"
#include "isa/values/number_format.hpp"
#include "isa/values/tile.hpp"
#include "support/error.hpp"

namespace tpusim::compiler {
namespace {

enum class Takes : uint8_t { numbers, integers, bits, anything };

struct Operator {
  std::string_view symbol;
  Opcode on_scalars;
  Opcode on_tiles;
  Takes takes;
};

constexpr std::array<Operator, 19> operators{{
    {"+", Opcode::s_add, Opcode::add, Takes::numbers},
    {"-", Opcode::s_subtract, Opcode::subtract, Takes::numbers},
    {"*", Opcode::s_multiply, Opcode::multiply, Takes::numbers},
    {"min", Opcode::s_minimum, Opcode::minimum, Takes::numbers},
    {"max", Opcode::s_maximum, Opcode::maximum, Takes::numbers},
    {"//", Opcode::s_divide, Opcode::quotient, Takes::integers},
    {"%", Opcode::s_modulo, Opcode::remainder, Takes::integers},
    {"quot", Opcode::s_quotient, Opcode::quotient, Takes::integers},
    {"rem", Opcode::s_remainder, Opcode::remainder, Takes::numbers},
    {"<<", Opcode::s_shift_left, Opcode::shift_left, Takes::integers},
    {">>", Opcode::s_shift_right, Opcode::shift_right, Takes::integers},
    {"shift_logical", Opcode::s_shift_logical, Opcode::shift_logical, Takes::integers},
    {"&", Opcode::s_and, Opcode::bit_and, Takes::bits},
    {"|", Opcode::s_or, Opcode::bit_or, Takes::bits},
    {"^", Opcode::s_xor, Opcode::bit_xor, Takes::bits},
    {"==", Opcode::s_equal, Opcode::equal, Takes::anything},
    {"!=", Opcode::s_not_equal, Opcode::not_equal, Takes::anything},
    {"<", Opcode::s_less, Opcode::less, Takes::numbers},
    {"<=", Opcode::s_less_equal, Opcode::less_equal, Takes::numbers},
}};

bool accepts(Takes takes, DType dtype) {
  if (dtype == DType::boolean) return takes == Takes::bits || takes == Takes::anything;
  return !is_float(dtype) || takes == Takes::numbers || takes == Takes::anything;
}

bool is_run_time_float(const Value& value) {
  return value.is<TileValue>() && value.tile("").type == Type{DType::f32, {}};
}

// The type in which two values meet. A tile decides it, and a run-time float yields to a tile of floats.
DType common_dtype(const Value& left, const Value& right) {
  const bool left_yields = is_run_time_float(left) && right.is<TileValue>() && is_float(right.tile("").type.dtype);
  if (left.is<TileValue>() && !left_yields) return left.tile("").type.dtype;
  if (right.is<TileValue>()) return right.tile("").type.dtype;
  if (left.is<double>() || right.is<double>()) return DType::f32;
  return left.is_truth() && right.is_truth() ? DType::boolean : DType::i32;
}

Shape joined_shape(const Shape& left, const Shape& right) {
  const std::optional<Shape> joined = broadcast_shapes(left, right);
  if (!joined) refuse("the shapes {} and {} do not broadcast", to_string(left), to_string(right));
  return *joined;
}

// Computes only the elements that differ; the result repeats where all its operands do.
class Elementwise {
 public:
  explicit Elementwise(Builder& builder) : builder_(builder) {}

  Elementwise& add(Value value, DType dtype, std::string_view what) {
    if (is_run_time_float(value) && is_float(dtype)) value = convert(builder_, value, dtype);
    operands_.push_back(as_operand(value, dtype, what));
    if (const auto* tile = value.get<TileValue>()) {
      shape_ = joined_shape(shape_, tile->type.shape);
      stored_ = broadcast_shapes(stored_, builder_.stage().type_of(tile->id).shape).value_or(shape_);
    }
    return *this;
  }

  TileValue emit(Opcode opcode, DType dtype) {
    check_shape(shape_);
    return {builder_.tile(opcode, {dtype, stored_}, operands_), {dtype, shape_}};
  }

 private:
  Builder& builder_;
  std::vector<Operand> operands_;
  Shape shape_;
  Shape stored_;
};

Value as_float(Builder& builder, const Value& value) {
  return value.is<Scalar>() ? convert(builder, value, DType::f32) : value;
}

bool holds_exactly(DType dtype, double number) {
  auto rounded = static_cast<float>(number);
  round_to(dtype, &rounded, 1);
  return rounded == number;
}

Value divide(Builder& builder, const Value& left, const Value& right) {
  if (left.is<TileValue>() && !is_float(left.tile("").type.dtype))
    refuse("'/' needs floats, but has {}; convert it with f32(...), or use //", describe(left));
  Value inverse = right.is_number() ? fold_binary("/", 1.0, right) : mathematical(builder, Opcode::reciprocal, right);
  if (same(left, 1.0)) return inverse;
  const Value dividend = as_float(builder, left);
  int exponent = 0;
  const bool is_power_of_two = right.is_number() && std::abs(std::frexp(right.number(""), &exponent)) == 0.5;
  const DType dtype = common_dtype(dividend, inverse);
  if (is_power_of_two && holds_exactly(dtype, inverse.number(""))) return binary(builder, "*", dividend, inverse);
  return Elementwise(builder)
      .add(dividend, dtype, "one side")
      .add(as_float(builder, right), dtype, "one side")
      .add(inverse, dtype, "one side")
      .emit(Opcode::divide, dtype);
}

Value power(Builder& builder, const Value& base, const Value& exponent) {
  constexpr int64_t most_multiplied = 64;
  if (same(exponent, 0.0)) return where(builder, true, int64_t{1}, base);
  if (same(exponent, 0.5)) return mathematical(builder, Opcode::sqrt, base);
  if (same(exponent, -0.5)) return mathematical(builder, Opcode::rsqrt, base);
  if (same(base, 2.0)) return mathematical(builder, Opcode::exp2, exponent);
  for (int64_t whole = 1; whole <= most_multiplied; ++whole) {
    if (same(exponent, -whole)) return divide(builder, 1.0, power(builder, base, whole));
    if (!same(exponent, whole)) continue;
    if (whole == 1) return base;
    const Value root = power(builder, base, whole / 2);
    const Value square = binary(builder, "*", root, root);
    return whole % 2 == 0 ? square : binary(builder, "*", square, base);
  }
  // For a constant base, exp(log(base) * exponent) is much cheaper. In a type narrower than f32 it would be far off.
  const bool is_f32 = exponent.is<TileValue>() && exponent.tile("").type.dtype == DType::f32;
  if (is_f32 && base.is_number() && base.number("") > 0) {
    return mathematical(builder, Opcode::exp, binary(builder, "*", std::log(base.number("")), exponent));
  }
  return mathematical(builder, Opcode::power, base, exponent);
}

// An operator that wraps may take a constant that is a bit pattern, such as 0xF0 for i8. A comparison or a division
// would take that for another number, so it is refused.
void check_signed_range(const Operator& applied, const Value& operand, DType dtype) {
  const bool wraps =
      applied.takes == Takes::bits || applied.symbol == "+" || applied.symbol == "-" || applied.symbol == "*";
  if (wraps || is_float(dtype) || !operand.is<int64_t>()) return;
  const int64_t largest = dtype == DType::boolean ? INT32_MAX : range_of(dtype).highest;
  if (is_unsigned(dtype) && operand.integer("") < 0) {
    refuse("{} is negative, and {} has no sign; convert the tile to a signed type", operand.integer(""), name(dtype));
  }
  if (operand.integer("") > largest)
    refuse("{} is past {}, the largest {}; convert the tile to a wider type", operand.integer(""), largest,
           name(dtype));
}

Value on_scalars(Builder& builder, const Operator& applied, const Value& left, const Value& right) {
  const bool is_logic = applied.takes == Takes::bits && left.is_truth() && right.is_truth();
  if (is_logic && applied.symbol == "&" && (same(left, true) || same(right, true)))
    return left.is<bool>() ? right : left;
  const Operand result =
      builder.scalar(applied.on_scalars, left.scalar("the left side"), right.scalar("the right side"));
  return from_operand(result, is_logic || has(applied.on_scalars, Traits::compares));
}

void check_taken(Opcode opcode, const Value& tile) {
  const Type& type = tile.tile("the argument").type;
  if (type.dtype != DType::boolean && has(opcode, is_float(type.dtype) ? Traits::on_floats : Traits::on_integers))
    return;
  const bool takes_floats = has(opcode, Traits::on_floats);
  refuse("this needs {}, but has {}; convert it with {}(...)", takes_floats ? "floats" : "integers", to_string(type),
         takes_floats ? "f32" : "i32");
}

Value convert_constant(Builder& builder, const Value& value, DType dtype) {
  if (dtype == DType::f32) return value.number("");
  if (is_float(dtype)) {
    auto rounded = static_cast<float>(value.number(""));
    round_to(dtype, &rounded, 1);
    return double{rounded};
  }
  if (!value.is<double>()) return convert(builder, value, dtype);
  const auto [lowest, highest] = range_of(dtype);
  const double number = value.number("");
  return static_cast<int64_t>(
      std::isnan(number) ? 0 : std::clamp(number, static_cast<double>(lowest), static_cast<double>(highest)));
}

}  // namespace

Value binary(Builder& builder, std::string_view symbol, const Value& left, const Value& right) {
  if (!left.is_run_time() && !right.is_run_time()) return fold_binary(symbol, left, right);
  if ((!left.is_run_time() && !left.is_number()) || (!right.is_run_time() && !right.is_number())) {
    refuse_operands(symbol, left, right);
  }
  if (symbol == ">" || symbol == ">=") return binary(builder, symbol == ">" ? "<" : "<=", right, left);
  if (symbol == "/") return divide(builder, left, right);
  if (symbol == "**") return power(builder, left, right);

  const auto* applied = std::ranges::find(operators, symbol, &Operator::symbol);
  if (applied == operators.end()) refuse_operands(symbol, left, right);
  if (left.fits_scalar() && right.fits_scalar()) return on_scalars(builder, *applied, left, right);
  const DType dtype = common_dtype(left, right);
  if (!accepts(applied->takes, dtype)) refuse_operands(symbol, left, right);
  // A comparison learns its operands' type from a tile, so a scalar that meets a float becomes one.
  if (is_comparison(applied->on_tiles) && !left.is<TileValue>() && !right.is<TileValue>())
    return binary(builder, symbol, as_float(builder, left), as_float(builder, right));
  Elementwise operation(builder);
  operation.add(left, dtype, "one side").add(right, dtype, "one side");
  check_signed_range(*applied, left, dtype);
  check_signed_range(*applied, right, dtype);
  return operation.emit(applied->on_tiles, is_comparison(applied->on_tiles) ? DType::boolean : dtype);
}

Value unary(Builder& builder, std::string_view symbol, const Value& value) {
  if (symbol == "not") {
    if (value.is<TileValue>()) refuse("'not' does not apply to a tile; use ~");
    return value.is<Scalar>() ? binary(builder, "==", value, int64_t{0}) : Value(!value.constant_truth(""));
  }
  if (!value.is_number() && !value.is_run_time()) refuse("'{}' does not apply to {}", symbol, describe(value));
  if (symbol == "~") {
    return binary(builder, "^", value, common_dtype(value, value) == DType::boolean ? Value(true) : Value(int64_t{-1}));
  }
  return symbol == "-" ? mathematical(builder, Opcode::negate, value) : value;
}

Value mathematical(Builder& builder, Opcode opcode, const Value& value) {
  if ((opcode == Opcode::negate || opcode == Opcode::absolute) && value.fits_scalar()) {
    const Value negated = binary(builder, "-", int64_t{0}, value);
    return opcode == Opcode::negate ? negated : binary(builder, "max", value, negated);
  }
  const bool takes_floats = has(opcode, Traits::on_floats);
  if (takes_floats && value.is_number()) return compute_function(opcode, value.number(""));
  const Value operand = takes_floats ? as_float(builder, value) : as_tile(builder, value, DType::i32);
  const DType dtype = operand.tile("the argument").type.dtype;
  check_taken(opcode, operand);
  return Elementwise(builder).add(operand, dtype, "").emit(opcode, dtype);
}

Value mathematical(Builder& builder, Opcode opcode, const Value& left, const Value& right) {
  const bool has_tile = left.is<TileValue>() || right.is<TileValue>();
  const DType dtype = has_tile ? common_dtype(left, right) : has(opcode, Traits::on_floats) ? DType::f32 : DType::i32;
  for (const Value* side : {&left, &right}) {
    if (side->is<TileValue>()) check_taken(opcode, *side);
  }
  return Elementwise(builder).add(left, dtype, "one side").add(right, dtype, "one side").emit(opcode, dtype);
}

Value where(Builder& builder, const Value& mask, const Value& if_set, const Value& otherwise) {
  if (!mask.is_run_time()) {
    const Value& chosen = mask.constant_truth("") ? if_set : otherwise;
    const Value& other = mask.constant_truth("") ? otherwise : if_set;
    if (!other.is<TileValue>()) return chosen;
    const TileValue tile = as_tile(builder, chosen, other.tile("").type.dtype);
    return broadcast(tile, joined_shape(tile.type.shape, other.tile("").type.shape));
  }
  if (mask.is<Scalar>() && if_set.fits_scalar() && otherwise.fits_scalar()) {
    if (mask.is_truth() && same(if_set, true) && same(otherwise, false))
      return from_operand(mask.scalar(""), if_set.is<bool>());
    const Operand chosen = builder.select(mask.scalar(""), if_set.scalar("a value"), otherwise.scalar("a value"));
    return from_operand(chosen, if_set.is_truth() && otherwise.is_truth());
  }
  const DType dtype = common_dtype(if_set, otherwise);
  return Elementwise(builder)
      .add(mask.is<Scalar>() ? convert(builder, mask, DType::boolean) : mask, DType::boolean, "the mask")
      .add(if_set, dtype, "one value")
      .add(otherwise, dtype, "one value")
      .emit(Opcode::select, dtype);
}

Value convert(Builder& builder, const Value& value, DType dtype) {
  if (const auto* tile = value.get<TileValue>()) {
    if (tile->type.dtype == dtype) return value;
    const Type stored{dtype, builder.stage().type_of(tile->id).shape};
    return TileValue{builder.tile(Opcode::convert, stored, {tile->id}), {dtype, tile->type.shape}};
  }
  if (!value.is_number() && !value.is<Scalar>()) value.must_be("what is converted", "a tile, a scalar or a number");
  if (dtype == DType::boolean) return value.is_truth() ? value : binary(builder, "!=", value, int64_t{0});
  if (value.is<double>() || (value.is_number() && is_float(dtype))) return convert_constant(builder, value, dtype);
  if (is_float(dtype)) return convert(builder, as_tile(builder, value, DType::i32), dtype);
  if (is_unsigned(dtype) && bit_size(dtype) < word_bits) return binary(builder, "&", value, range_of(dtype).highest);
  const int64_t spare_bits = word_bits - bit_size(dtype);
  const Operand raised = builder.scalar(Opcode::s_shift_left, value.scalar("the integer"), spare_bits);
  return from_operand(builder.scalar(Opcode::s_shift_right, raised, spare_bits));
}

}  // namespace tpusim::compiler
