// The built-in functions that make tiles, rearrange them, and move them between memories.
#include <array>

#include "compiler/lowering/arithmetic.hpp"
#include "compiler/lowering/builtins.hpp"
#include "compiler/lowering/layout.hpp"
#include "compiler/lowering/references.hpp"
#include "compiler/lowering/scalars.hpp"

namespace tpusim::compiler {
namespace {

Value full(const Context& context, const Values& arguments) {
  const Value& value = arguments[1];
  DType dtype = value.is_truth() ? DType::boolean : (value.fits_scalar() ? DType::i32 : DType::f32);
  if (value.is<TileValue>()) dtype = value.tile("").type.dtype;
  if (!arguments[2].is<None>()) dtype = arguments[2].dtype("the type");
  const Value converted = convert(context.builder(), value, dtype);
  return broadcast(as_tile(context.builder(), converted, dtype), arguments[0].shape("the shape"));
}

Value reshape_method(const Context& context, const Values& arguments) {
  const Value sizes =
      arguments.size() == 2 ? arguments[1] : Value(make_list(Values(arguments.begin() + 1, arguments.end())));
  const Shape shape = sizes.shape("the shape");
  if (arguments[0].is<TileValue>()) return reshape(context.builder(), arguments[0].tile(""), shape);
  return Reference{reshape_view(context.builder(), arguments[0].view(""), shape)};
}

Value bitcast_method(const Context& context, const Values& arguments) {
  const DType dtype = arguments[1].dtype("the argument");
  if (arguments[0].is<TileValue>()) return bitcast(context.builder(), arguments[0].tile(""), dtype);
  return Reference{bitcast_view(context.builder(), arguments[0].view(""), dtype)};
}

Value rotate(const Context& context, const Values& arguments) {
  const TileValue& tile = arguments[0].tile("x");
  const Operand shift = as_scalar(context.builder(), arguments[1]).scalar("the shift");
  const int64_t axis = arguments[2].integer("the axis");
  if (arguments[3].is<None>() && arguments[4].is<None>()) return roll(context.builder(), tile, shift, axis);
  return roll_strided(context.builder(), tile, shift, axis, arguments[3].integer("the stride"),
                      arguments[4].integer("the stride's axis"));
}

Value stretch(const Context& context, const Values& arguments) {
  const Operand start = as_scalar(context.builder(), arguments[0]).count("the start");
  const Value size = as_scalar(context.builder(), arguments[1]);
  Range range{.offset = constant_of(start).value_or(0),
              .step = arguments[2].is<None>() ? 1 : arguments[2].integer("the step")};
  if (!constant_of(start)) range.base = std::get<ScalarRegister>(start);
  if (const auto* count = size.get<Scalar>()) {
    if (arguments[3].is<None>())
      refuse("this size is set at run time, so it needs a constant bound: ds(start, size, most=n)");
    range.count = count->id;
  } else if (!arguments[3].is<None>() && size.integer("the size") == 0) {
    range.count = context.builder().in_register(int64_t{0});  // only a run-time size can be empty
  }
  range.size = arguments[range.count ? 3 : 1].integer("the size");
  if (range.size < 1 || range.step < 1 || range.size > max_dimension || range.step > max_dimension) {
    refuse("the size and step of ds must be from 1 to {}", max_dimension);
  }
  return Stretch{range};
}

Value copy(const Context& context, const Values& arguments) {
  const View& source = arguments[0].view("the source");
  const View& destination = arguments[1].view("the destination");
  const View& semaphore = arguments[2].view("the semaphore");
  check_copy(context.compiled.program, source, destination, semaphore);
  context.builder().emit(Opcode::dma, {source, destination, semaphore});
  return {};
}

Value print(const Context& context, const Values& arguments) {
  std::string text;
  std::vector<Operand> operands{text};
  for (const Value& argument : arguments) {
    std::string piece = argument.is_run_time() ? "" : to_text(argument);
    for (size_t at = piece.find("{}"); at != std::string::npos; at = piece.find("{}", at)) piece.insert(at + 1, " ");
    text += (&argument == &arguments.front() ? "" : " ") + (argument.is_run_time() ? "{}" : piece);
    if (argument.is<Scalar>()) operands.push_back(argument.scalar(""));
    if (argument.is<TileValue>()) operands.emplace_back(materialize(context.builder(), argument.tile("")));
  }
  operands.front() = text;
  context.builder().emit(Opcode::print, std::move(operands));
  return {};
}

using C = const Context&;
using A = const Values&;

// clang-format off
constexpr auto operation_table = std::to_array<Builtin>({
    {"full", "shape value dtype?", full},
    {".reshape", "*", reshape_method},
    {".bitcast", "x dtype", bitcast_method},
    {"ds", "start size step? most?", stretch},
    {"start_copy", "source destination semaphore", copy},
    {"print", "*", print},
    {"last", "axis", [](C c, A a) { return c.stages.last(a[0]); }},
    {"parallel", "extent", [](C c, A a) -> Value { return Parallel{as_scalar(c.builder(), a[0]).count("the extent")}; }},
    {"broadcast", "x shape", [](C c, A a) { return full(c, {a[1], a[0], {}}); }},
    {"iota", "shape axis", [](C c, A a) -> Value {
      return iota(c.builder(), a[0].shape("the shape"), a[1].integer("the axis")); }},
    {"transpose", "x axes?", [](C c, A a) -> Value {
      return transpose(c.builder(), a[0].tile("x"), a[1].is<None>() ? Shape() : a[1].shape("the axes")); }},
    {"concatenate", "tiles axis", [](C c, A a) -> Value {
      return concatenate(c.builder(), *a[0].list("the tiles"), a[1].integer("the axis")); }},
    {"roll", "x shift axis stride? stride_axis?", rotate},
    {"gather", "x indices axis", [](C c, A a) -> Value {
      return gather(c.builder(), a[0].tile("x"), a[1].tile("the indices"), a[2].integer("the axis")); }},
    {"store", "destination value mask?", [](C c, A a) {
      store(c.builder(), a[0].view("the destination"), a[1], a[2]);
      return Value(); }},
    {"wait_copy", "destination semaphore", [](C c, A a) {
      wait_copy(c.builder(), a[0].view("the destination"), a[1].view("the semaphore"));
      return Value(); }},
});
// clang-format on

}  // namespace

std::span<const Builtin> operation_builtins() { return operation_table; }

}  // namespace tpusim::compiler
