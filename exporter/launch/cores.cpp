#include "exporter/launch/cores.hpp"

#include <algorithm>

#include "compiler/builder.hpp"
#include "exporter/launch/accesses.hpp"

namespace tpusim::exporter {
namespace {

using compiler::constant_of;

template <typename Predicate>
bool any_instruction(const ir::StageCode& code, const Predicate& holds) {
  bool found = false;
  for (const ir::Block* block : {&code.code, &code.step})
    ir::for_each_instruction(*block, [&](const Instruction& instruction) { found = found || holds(instruction); });
  return found;
}

// The signs of it: a DMA or a signal, which may stay in flight, a store to SMEM, or a test for a parallel axis's start.
bool may_build_on_earlier_steps(const ir::StageCode& code) {
  return any_instruction(code, [&](const Instruction& instruction) {
    const std::vector<Operand>& operands = instruction.operands;
    if (instruction.opcode != Opcode::s_equal)
      return info(instruction.opcode).unit == Unit::dma || instruction.opcode == Opcode::s_store;
    return constant_of(operands[2]) == 0 && std::ranges::any_of(code.axes, [&](const ir::Axis& axis) {
             return axis.parallel && axis.index == operands[1];
           });
  });
}

// Pallas's interpreter cannot reorder an axis whose extent is set at run time, and one core has no use for it.
void keep_leading_parallel_axes(ir::StageCode& code, int64_t cores) {
  bool is_leading = true;
  for (ir::Axis& axis : code.axes) {
    is_leading =
        is_leading && (axis.parallel || constant_of(axis.extent) == 1) && (cores > 1 || constant_of(axis.extent));
    axis.parallel = is_leading;
  }
}

// Returns the core's number. The axis at `position` keeps one core's share of its steps.
Operand add_core_axis(ir::StageCode& code, size_t position, int64_t cores) {
  const ir::Axis split = code.axes[position];
  const int64_t share = std::get<int64_t>(split.extent) / cores;
  if (share == 1) {
    std::rotate(code.axes.begin(), code.axes.begin() + static_cast<ptrdiff_t>(position),
                code.axes.begin() + static_cast<ptrdiff_t>(position) + 1);
    code.axes.front().parallel = true;
    return split.index;
  }
  ir::Block whole_index;
  compiler::Builder builder(code.stage, whole_index);
  builder.set_source(code.grid_source);
  const Operand core = builder.new_scalar();
  code.axes[position] = {split.name + "_on_core", share, false, builder.new_scalar()};
  builder.emit(Opcode::s_add,
               {split.index, builder.scalar(Opcode::s_multiply, core, share), code.axes[position].index});
  code.spelling.names[ir::key_of(std::get<ScalarRegister>(split.index))] = {split.name};
  code.axes.insert(code.axes.begin(), {compiler::unused_name("core", code.axes), cores, true, core});
  code.index_code_size += whole_index.size();
  code.step.insert(code.step.begin(), whole_index.begin(), whole_index.end());
  return core;
}

}  // namespace

void share_among_cores(ir::StageCode& code, int64_t cores, bool has_first_step, Findings& findings) {
  const ir::Axis* split = cores > 1 ? ir::split_axis(code, cores) : nullptr;
  const bool splits_evenly = split != nullptr && constant_of(split->extent).value_or(1) % cores == 0;
  const bool needs_own_core =
      has_first_step || any_instruction(code, [](const Instruction& step) { return step.opcode == Opcode::s_core; });
  const bool may_reorder =
      !needs_own_core && (!may_build_on_earlier_steps(code) || (split != nullptr && !splits_evenly));

  if (may_reorder) keep_leading_parallel_axes(code, cores);
  if (may_reorder && (split == nullptr || split->parallel)) return;

  for (ir::Axis& axis : code.axes) axis.parallel = false;
  if (split != nullptr && !splits_evenly) {
    findings.warn_at(code.grid_source,
                     fmt::format("this grid runs on one core, as Pallas cannot tell where a core's part of "
                                 "the axis {} begins; give it a constant extent that {} divides",
                                 split->name, cores));
  }
  const Operand core = splits_evenly ? add_core_axis(code, split - code.axes.data(), cores) : Operand(compiler::zero);
  for (ir::Block* block : {&code.code, &code.step}) {
    ir::for_each_instruction(*block, [&](Instruction& instruction) {
      if (instruction.opcode != Opcode::s_core) return;
      instruction.opcode = Opcode::s_move;
      instruction.operands.push_back(core);
    });
  }
}

}  // namespace tpusim::exporter
