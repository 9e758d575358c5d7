// The scalar unit: a few slots a cycle. It also describes each DMA, one at a time.
#include "sim/timing/rules.hpp"
#include "sim/timing/schedule.hpp"

namespace tpusim::sim {
namespace {

// When the region has finished with the buffers that the instruction names.
Cycles buffers_free(Schedule& schedule, const Instruction& instruction) {
  Cycles free = schedule.scalars_ready();
  for (const Operand& operand : instruction.operands) {
    const auto* view = std::get_if<View>(&operand);
    if (view != nullptr && view->space != Space::hbm) free = std::max(free, schedule.buffers[view->index].last_access);
  }
  return free;
}

void compute(Schedule& schedule, const Instruction& instruction) {
  Cycles ready = buffers_free(schedule, instruction);
  if (instruction.opcode == Opcode::s_read) {
    ready = std::max(ready, schedule.read(instruction.operands[1]).latest()) + schedule.chip.scalar.tile_read_cycles;
  }
  for (int slot = 0; slot < info(instruction.opcode).slots; ++slot) ready = schedule.issue_scalar(ready) + 1;
  if (instruction.opcode == Opcode::s_store) {
    schedule.buffers[std::get<View>(instruction.operands.front()).index].last_access = ready;
    return;
  }
  if (instruction.opcode == Opcode::s_load) ready += schedule.chip.scalar.load_latency_cycles - 1;
  schedule.cover(ready - 1, ready);
  schedule.write(std::get<ScalarRegister>(instruction.operands.front()), ready);
}

}  // namespace

void scalar_unit_rules(Schedule& schedule, const Instruction& instruction) {
  const Chip& chip = schedule.chip;
  switch (info(instruction.opcode).cost) {
    case Cost::free: break;
    case Cost::step: schedule.hold_scalar_unit(Resource::scalar, 0, chip.scalar.step_cycles); break;
    case Cost::dma_start:
      schedule.next_dma = schedule.hold_scalar_unit(
          Resource::dma, std::max(schedule.next_dma, buffers_free(schedule, instruction)), chip.dma.issue_cycles);
      break;
    case Cost::dma_wait: schedule.hold_scalar_unit(Resource::dma, schedule.end(), chip.dma.wait_cycles); break;
    case Cost::branch: {
      // The region's last operations fill the delay slots.
      const Cycles start =
          schedule.issue_scalar(std::max(schedule.scalars_ready(), schedule.end() - chip.scalar.branch_cycles));
      schedule.cover(start, start + chip.scalar.branch_cycles);
      break;
    }
    default: compute(schedule, instruction);
  }
}

}  // namespace tpusim::sim
