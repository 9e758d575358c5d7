// The fields of a program in the order that a binary holds them. The encoder and the decoder both follow it.
#pragma once

#include <concepts>
#include <tuple>
#include <type_traits>

#include "isa/program.hpp"

namespace tpusim::assembler {

// `Self` is `Record`, const or not.
template <typename Self, typename Record>
concept Is = std::same_as<std::remove_const_t<Self>, Record>;

auto fields(Is<Program> auto& p) { return std::tie(p.name, p.files, p.tensors, p.stages, p.useful_flops, p.lenient); }
auto fields(Is<HbmTensor> auto& t) { return std::tie(t.name, t.type, t.role, t.fill); }
auto fields(Is<Type> auto& t) { return std::tie(t.dtype, t.shape); }
auto fields(Is<Fill> auto& f) { return std::tie(f.kind, f.low, f.high, f.values); }
auto fields(Is<Stage> auto& s) {
  return std::tie(s.name, s.cores, s.grid, s.buffers, s.tile_types, s.scalar_registers, s.labels, s.code);
}
auto fields(Is<MeshAxis> auto& a) { return std::tie(a.name, a.size); }
auto fields(Is<Split> auto& s) { return std::tie(s.axis, s.mesh_axis, s.parts); }
auto fields(Is<GridAxis> auto& a) { return std::tie(a.name, a.extent); }
auto fields(Is<Buffer> auto& b) { return std::tie(b.name, b.space, b.type, b.copies); }
auto fields(Is<LabelDefinition> auto& l) { return std::tie(l.name, l.position); }
auto fields(Is<Instruction> auto& i) { return std::tie(i.opcode, i.operands, i.guard, i.source.file, i.source.line); }
auto fields(Is<ScalarRegister> auto& r) { return std::tie(r.id); }
auto fields(Is<TileRegister> auto& r) { return std::tie(r.id); }
auto fields(Is<Label> auto& l) { return std::tie(l.id); }
auto fields(Is<View> auto& v) { return std::tie(v.space, v.index, v.whole, v.ranges); }
auto fields(Is<Range> auto& r) { return std::tie(r.base, r.offset, r.size, r.step, r.squeezed, r.count); }

// What format 2 adds after the fields above.
void for_each_later_field(Is<Program> auto& program, const auto& visit) {
  visit(program.is_imported);
  for (auto& stage : program.stages) {
    visit(stage.unchecked_loads);
    for (auto& buffer : stage.buffers) visit(buffer.is_barrier);
    for (auto& instruction : stage.code) {
      for (auto& operand : instruction.operands) {
        if (auto* view = std::get_if<View>(&operand)) visit(view->packed_columns);
      }
    }
  }
  for (auto& tensor : program.tensors) visit(tensor.in_vmem);
  visit(program.mesh);
  for (auto& tensor : program.tensors) visit(tensor.splits);
}

template <typename Value>
concept Record = requires(Value value) {
  fields(value);
};

// The highest value of each enumeration.
constexpr auto last_of(DType /*unused*/) { return dtype_table.back().dtype; }
constexpr auto last_of(Role /*unused*/) { return Role::constant; }
constexpr auto last_of(Space /*unused*/) { return Space::semaphore; }
constexpr auto last_of(Fill::Kind /*unused*/) { return Fill::Kind::values; }
constexpr auto last_of(Opcode /*unused*/) { return instruction_table.back().opcode; }

}  // namespace tpusim::assembler
