// The built-in functions that compute: elementwise mathematics, reductions, products and operations on bits.
#include <array>

#include "compiler/lowering/arithmetic.hpp"
#include "compiler/lowering/bits.hpp"
#include "compiler/lowering/builtins.hpp"
#include "compiler/lowering/products.hpp"
#include "compiler/lowering/reductions.hpp"

namespace tpusim::compiler {
namespace {

template <Opcode opcode>
Value apply(const Context& context, const Values& arguments) {
  return mathematical(context.builder(), opcode, arguments[0]);
}

template <Opcode opcode>
Value apply_to_pair(const Context& context, const Values& arguments) {
  return mathematical(context.builder(), opcode, arguments[0], arguments[1]);
}

template <Opcode opcode>
Value reduction(const Context& context, const Values& arguments) {
  return reduce(context.builder(), opcode, arguments[0].tile("x"), arguments[1].integer("the axis"));
}

// Joins the arguments, or the elements of the only one, from left to right.
Value fold(const Context& context, std::string_view symbol, const Values& arguments) {
  if (arguments.size() == 1 && arguments[0].is<TileValue>())
    refuse("this takes a list; for a tile, use reduce_{}(x, axis)", symbol == "+" ? "sum" : symbol);
  const List values = arguments.size() == 1 ? arguments[0].list("a single argument") : make_list(arguments);
  if (values->empty() && symbol == "+") return int64_t{0};
  if (values->empty()) refuse("{} needs at least one value", symbol);
  Value result = values->front();
  for (size_t i = 1; i < values->size(); ++i) result = binary(context.builder(), symbol, result, (*values)[i]);
  return result;
}

Value divide_up(const Context& context, const Values& arguments) {
  Builder& builder = context.builder();
  const Value raised = binary(builder, "+", arguments[0], binary(builder, "-", arguments[1], one));
  if (!raised.is<TileValue>()) return binary(builder, "//", raised, arguments[1]);
  // A tile's quotient rounds toward zero, which is already up for a negative one.
  const Value is_positive = binary(builder, ">", arguments[0], int64_t{0});
  return binary(builder, "//", where(builder, is_positive, raised, arguments[0]), arguments[1]);
}

Value next_multiple(const Context& context, const Values& arguments) {
  return binary(context.builder(), "*", divide_up(context, arguments), arguments[1]);
}

Value dot(const Context& context, const Values& arguments) {
  const Value& precision = arguments[2].is<None>() ? *context.kernel().find("precision") : arguments[2];
  return product(context.builder(), context.request.chip, arguments[0].tile("the left side"),
                 arguments[1].tile("the right side"), precision.text("the precision"));
}

bool has_short_exponent(DType dtype) {
  return is_float(dtype) && info(dtype).exponent_bias < info(DType::f32).exponent_bias;
}

Value sigmoid(const Context& context, const Values& arguments) {
  Builder& builder = context.builder();
  const Value& x = arguments[0];
  // The power would overflow a type with a shorter exponent long before the result is zero.
  if (const auto* tile = x.get<TileValue>(); tile != nullptr && has_short_exponent(tile->type.dtype)) {
    return convert(builder, sigmoid(context, {convert(builder, x, DType::f32)}), tile->type.dtype);
  }
  const Value power = mathematical(builder, Opcode::exp, mathematical(builder, Opcode::negate, x));
  return mathematical(builder, Opcode::reciprocal, binary(builder, "+", power, 1.0));
}

Value draw(const Context& context, const Values& arguments) {
  if (arguments.empty()) refuse("random_bits needs a shape and a seed");
  return random_bits(context.builder(), arguments[0].shape("the shape"), {arguments.begin() + 1, arguments.end()});
}

using C = const Context&;
using A = const Values&;

// clang-format off
constexpr auto math_table = std::to_array<Builtin>({
    {"exp", "x", apply<Opcode::exp>},
    {"exp2", "x", apply<Opcode::exp2>},
    {"log", "x", apply<Opcode::log>},
    {"log2", "x", apply<Opcode::log2>},
    {"log1p", "x", apply<Opcode::log1p>},
    {"tanh", "x", apply<Opcode::tanh>},
    {"sqrt", "x", apply<Opcode::sqrt>},
    {"rsqrt", "x", apply<Opcode::rsqrt>},
    {"reciprocal", "x", apply<Opcode::reciprocal>},
    {"sin", "x", apply<Opcode::sin>},
    {"cos", "x", apply<Opcode::cos>},
    {"erf", "x", apply<Opcode::erf>},
    {"abs", "x", apply<Opcode::absolute>},
    {"floor", "x", apply<Opcode::floor>},
    {"ceil", "x", apply<Opcode::ceil>},
    {"round", "x", apply<Opcode::round>},
    {"sigmoid", "x", sigmoid},
    {"leading_zeros", "x", apply<Opcode::leading_zeros>},
    {"count_ones", "x", apply<Opcode::count_ones>},
    {"pow", "a b", apply_to_pair<Opcode::power>},
    {"atan2", "a b", apply_to_pair<Opcode::atan2>},
    {"multiply_high", "a b", apply_to_pair<Opcode::multiply_high>},
    {"argmax", "x axis", reduction<Opcode::argmax>},
    {"argmin", "x axis", reduction<Opcode::argmin>},
    {"reduce_sum", "x axis", reduction<Opcode::reduce_sum>},
    {"reduce_max", "x axis", reduction<Opcode::reduce_max>},
    {"reduce_min", "x axis", reduction<Opcode::reduce_min>},
    {"cdiv", "a b", divide_up},
    {"round_up", "a b", next_multiple},
    {"dot", "a b precision?", dot},
    {"min", "*", [](C c, A a) { return fold(c, "min", a); }},
    {"max", "*", [](C c, A a) { return fold(c, "max", a); }},
    {"sum", "list", [](C c, A a) { return fold(c, "+", a); }},
    {"quot", "a b", [](C c, A a) { return fold(c, "quot", a); }},
    {"rem", "a b", [](C c, A a) { return fold(c, "rem", a); }},
    {"shift_logical", "a b", [](C c, A a) { return fold(c, "shift_logical", a); }},
    {"where", "mask a b", [](C c, A a) { return where(c.builder(), a[0], a[1], a[2]); }},
    {"cumsum", "x axis", [](C c, A a) { return cumulative_sum(c.builder(), a[0].tile("x"), a[1].integer("the axis")); }},
    {"top_k", "x k axis?", [](C c, A a) {
      return top_k(c.builder(), a[0].tile("x"), a[1].integer("k"), a[2].is<None>() ? -1 : a[2].integer("the axis")); }},
    {"pack", "tiles dtype", [](C c, A a) -> Value {
      return pack(c.builder(), *a[0].list("the tiles"), a[1].dtype("the type")); }},
    {"unpack", "x index dtype", [](C c, A a) -> Value {
      return unpack(c.builder(), a[0].tile("x"), a[1].integer("the index"), a[2].dtype("the type")); }},
    {"random_bits", "*", draw},
    {"stochastic_round", "x bits dtype", [](C c, A a) -> Value {
      return stochastic_round(c.builder(), a[0].tile("x"), a[1].tile("the bits"), a[2].dtype("the type")); }},
});
// clang-format on

}  // namespace

std::span<const Builtin> math_builtins() { return math_table; }

}  // namespace tpusim::compiler
