// The built-in functions that make constants: ranges, lists and the generators of inputs.
#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/lowering/arithmetic.hpp"
#include "compiler/lowering/builtins.hpp"
#include "compiler/lowering/scalars.hpp"

namespace tpusim::compiler {
namespace {

template <Count::Unroll unroll>
Value count(const Context& context, const Values& arguments) {
  const bool has_start = !arguments[1].is<None>();
  const Value step = arguments[2].is<None>() ? Value(int64_t{1}) : arguments[2];
  if (same(step, int64_t{0})) refuse("the step of a range cannot be 0");
  Values bounds{has_start ? arguments[0] : Value(int64_t{0}), arguments[has_start ? 1 : 0], step};
  for (Value& bound : bounds) {
    bound = as_scalar(context.builder(), bound);
    if (!bound.fits_scalar()) bound.must_be("each bound of a range", "an integer or a scalar");
  }
  return Count{make_list(std::move(bounds)), unroll};
}

Value powers_of_two(const Context& /*context*/, const Values& arguments) {
  Shape powers;
  for (int64_t power = 1; power <= std::min(arguments[1].integer("high"), max_dimension); power *= 2) {
    if (power >= arguments[0].integer("low")) powers.push_back(power);
  }
  return make_list(powers);
}

Value length(const Context& /*context*/, const Values& arguments) {
  const Value& value = arguments[0];
  return static_cast<int64_t>(value.is<std::string>() ? value.text("").size() : value.list("the argument")->size());
}

Value enumerate(const Context& /*context*/, const Values& arguments) {
  const List elements = arguments[0].list("the argument");
  int64_t number = arguments[1].is<None>() ? 0 : arguments[1].integer("the start");
  if (number > max_elements) refuse("enumerate cannot start as high as {}", number);
  Values pairs;
  for (const Value& element : *elements) pairs.emplace_back(make_list(Values{number++, element}));
  return make_list(std::move(pairs));
}

// As in Python, it ends with the shortest list.
Value zip(const Context& /*context*/, const Values& arguments) {
  std::vector<List> lists;
  for (const Value& argument : arguments) lists.push_back(argument.list("each argument"));
  const auto size_of = [](const List& list) { return list->size(); };
  Values tuples(lists.empty() ? 0 : size_of(std::ranges::min(lists, {}, size_of)));
  for (size_t i = 0; i < tuples.size(); ++i) {
    Values tuple;
    for (const List& list : lists) tuple.push_back((*list)[i]);
    tuples[i] = make_list(std::move(tuple));
  }
  return make_list(std::move(tuples));
}

Value truncate(const Context& context, const Values& arguments) {
  constexpr double largest = 9e18;
  if (arguments[0].is<Scalar>() || is_single_element(arguments[0])) {
    const bool needs_rounding = arguments[0].is<TileValue>() && is_float(arguments[0].tile("").type.dtype);
    const Value integer = needs_rounding ? convert(context.builder(), arguments[0], DType::i32) : arguments[0];
    return from_operand(as_scalar(context.builder(), integer).scalar(""));
  }
  if (arguments[0].is<TileValue>()) arguments[0].must_be("the argument", "one element (i32(x) converts a whole tile)");
  if (!arguments[0].is<double>()) return arguments[0].integer("the argument");
  const double number = arguments[0].number("");
  if (std::isnan(number) || std::abs(number) > largest) refuse("{} does not fit in an integer", number);
  return static_cast<int64_t>(number);
}

Value to_float(const Context& /*context*/, const Values& arguments) { return arguments[0].number("the argument"); }

template <Fill::Kind kind>
Value generator(const Context& /*context*/, const Values& arguments) {
  const bool has_low = arguments.size() == 2;
  const Fill fill{kind, has_low ? arguments.front().number("an argument") : 0, arguments.back().number("an argument")};
  const double least = kind == Fill::Kind::normal ? 0 : (has_low ? fill.low : 1);
  if (!std::isfinite(fill.low) || !std::isfinite(fill.high) || fill.high < least) {
    refuse("this generator needs finite arguments, the last of them at least {}", least);
  }
  return fill;
}

constexpr auto constant_table = std::to_array<Builtin>({
    {"range", "start stop? step?", count<Count::Unroll::if_short>},
    {"loop", "start stop? step?", count<Count::Unroll::never>},
    {"unrolled", "start stop? step?", count<Count::Unroll::always>},
    {"powers_of_two", "low high", powers_of_two},
    {"len", "list", length},
    {"enumerate", "list start?", enumerate},
    {"zip", "*", zip},
    {"int", "x", truncate},
    {"float", "x", to_float},
    {"normal", "mean deviation", generator<Fill::Kind::normal>},
    {"uniform", "low high", generator<Fill::Kind::uniform>},
    {"rising", "low high", generator<Fill::Kind::sorted>},
    {"shuffled", "n", generator<Fill::Kind::shuffled>},
});

}  // namespace

std::span<const Builtin> constant_builtins() { return constant_table; }

}  // namespace tpusim::compiler
