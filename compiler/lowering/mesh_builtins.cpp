// The built-in functions for kernels on several chips: positions, remote copies and signals.
#include <array>

#include "compiler/lowering/builtins.hpp"
#include "compiler/lowering/references.hpp"
#include "compiler/lowering/scalars.hpp"
#include "compiler/lowering/splits.hpp"

namespace tpusim::compiler {
namespace {

// The chips that differ from this one only along an axis of the mesh, or all of them.
struct Ring {
  int64_t size = 1;
  int64_t stride = 1;  // between the numbers of neighbours
};

Ring ring_along(const Context& context, const Value& axis) {
  const Mesh& mesh = context.request.mesh;
  const std::vector<int> axes = mesh_axes_named(mesh, axis.is<None>() ? std::string(all_chips) : axis.text("the axis"));
  if (axes.size() != 1) return {chip_count(mesh)};
  return {mesh[axes.front()].size, chip_stride(mesh, axes.front())};
}

Operand read_number(Builder& builder, Opcode opcode) {
  const ScalarRegister number = builder.new_scalar();
  builder.emit(opcode, {number});
  return number;
}

Operand own_chip(const Context& context) {
  return chip_count(context.request.mesh) == 1 ? zero : read_number(context.builder(), Opcode::s_chip);
}

Operand position_in(const Context& context, const Ring& ring, const Operand& chip) {
  Builder& builder = context.builder();
  const Operand steps = builder.scalar(Opcode::s_divide, chip, ring.stride);
  const bool is_outermost = ring.size * ring.stride == chip_count(context.request.mesh);
  return is_outermost ? steps : builder.scalar(Opcode::s_modulo, steps, ring.size);
}

Value chip_index(const Context& context, const Values& arguments) {
  return from_operand(position_in(context, ring_along(context, arguments[0]), own_chip(context)));
}

Value neighbour(const Context& context, const Values& arguments) {
  Builder& builder = context.builder();
  const Ring ring = ring_along(context, arguments[1]);
  const Operand chip = own_chip(context);
  const Operand here = position_in(context, ring, chip);
  const Operand ahead = builder.scalar(Opcode::s_add, here, as_scalar(builder, arguments[0]).scalar("the steps"));
  const Operand there = builder.scalar(Opcode::s_modulo, ahead, ring.size);
  if (ring.size == chip_count(context.request.mesh)) return from_operand(there);
  const Operand moved = builder.scalar(Opcode::s_subtract, there, here);
  return from_operand(builder.scalar(Opcode::s_add, chip, builder.scalar(Opcode::s_multiply, moved, ring.stride)));
}

// The number of a chip or a core, of which there are `count`.
Operand target(const Context& context, const Value& number, std::string_view what, int count) {
  if (number.is<None>()) return this_one;
  Operand operand = as_scalar(context.builder(), number).scalar(what);
  const int64_t known = constant_of(operand).value_or(0);
  if (known >= 0 && known < count) return operand;
  // Like any index of an imported kernel, it is checked only if it runs.
  if (context.compiled.program.is_imported) return context.builder().new_variable(operand);
  refuse("{} is {}, which is out of range: give one from 0 to {}", what, known, count - 1);
}

Operand target_chip(const Context& context, const Value& number) {
  return target(context, number, "the target chip", chip_count(context.request.mesh));
}

Operand target_core(const Context& context, const Value& number) {
  return target(context, number, "the target core", context.request.chip.cores);
}

const View& one_semaphore(const Value& argument, std::string_view what = "the semaphore") {
  check_semaphore(argument.view(what), what);
  return argument.view(what);
}

Operand signal_count(const Context& context, const Value& count) {
  Operand operand = count.is<None>() ? one : as_scalar(context.builder(), count).scalar("the count");
  if (const int64_t known = constant_of(operand).value_or(0); known < 0)
    refuse("the count is {}, but cannot be negative", known);
  return operand;
}

Value start_remote_copy(const Context& context, const Values& arguments) {
  const View& source = arguments[0].view("the source");
  const View& destination = arguments[1].view("the destination");
  const View& sent = one_semaphore(arguments[2], "`sent`");
  const View& received = one_semaphore(arguments[3], "`received`");
  check_copy(context.compiled.program, source, destination, received);
  context.builder().emit(Opcode::dma_remote, {source, destination, received, sent, target_chip(context, arguments[4]),
                                              target_core(context, arguments[5])});
  return {};
}

Value send_signal(const Context& context, const Values& arguments) {
  context.builder().emit(Opcode::signal, {one_semaphore(arguments[0]), signal_count(context, arguments[1]),
                                          target_chip(context, arguments[2]), target_core(context, arguments[3])});
  return {};
}

Value wait_signal(const Context& context, const Values& arguments) {
  context.builder().emit(Opcode::take, {one_semaphore(arguments[0]), signal_count(context, arguments[1])});
  return {};
}

Value read_semaphore(const Context& context, const Values& arguments) {
  const ScalarRegister held = context.builder().new_scalar();
  context.builder().emit(Opcode::s_semaphore, {held, one_semaphore(arguments[0])});
  return from_operand(held);
}

// clang-format off
constexpr auto mesh_table = std::to_array<Builtin>({
    {"chip_index", "axis?", chip_index},
    {"neighbour", "steps axis?", neighbour},
    {"start_remote_copy", "source destination sent received chip core?", start_remote_copy},
    {"signal", "semaphore count? chip? core?", send_signal},
    {"wait_signal", "semaphore count?", wait_signal},
    {"read_semaphore", "semaphore", read_semaphore},
    {"chip_count", "axis?", [](const Context& c, const Values& a) -> Value { return ring_along(c, a[0]).size; }},
    {"core_index", "", [](const Context& c, const Values&) { return from_operand(read_number(c.builder(), Opcode::s_core)); }},
    {"barrier_semaphore", "", [](const Context& c, const Values&) -> Value { return Reference{c.stages.barrier()}; }},
    // The signature's own reading of it is in splits.cpp.
    {"split", "*", [](const Context&, const Values& a) -> Value {
      if (a.empty()) refuse("split takes a size, and then any axes of the mesh");
      return a.front(); }},
});
// clang-format on

}  // namespace

std::span<const Builtin> mesh_builtins() { return mesh_table; }

}  // namespace tpusim::compiler
