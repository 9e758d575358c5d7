#include "sim/timing/units/scalar_unit.hpp"

namespace tpusim::sim {

void ScalarUnit::expand(const Instruction& instruction) {
  const Chip& chip = expansion_.chip;
  switch (info(instruction.opcode).cost) {
    case Cost::free:
    case Cost::semaphore: break;
    case Cost::step:
      if (chip.scalar.step_cycles > 0) issue(Resource::scalar, chip.scalar.step_cycles * chip.scalar.slots, 1);
      break;
    case Cost::dma_start:
      follow_accesses(instruction);
      expansion_.graph.follow(last_dma_, 1);
      last_dma_ = issue(Resource::dma, chip.dma.issue_cycles * chip.scalar.slots, 1);
      break;
    case Cost::branch: issue(Resource::scalar, 1, chip.scalar.branch_cycles); break;
    default: compute(instruction);
  }
}

OpId ScalarUnit::issue(Resource resource, int32_t slots, int32_t latency) {
  return expansion_.add({.resource = resource, .purpose = Purpose::effect, .slots = slots, .latency = latency});
}

void ScalarUnit::follow_accesses(const Instruction& instruction) {
  std::vector<OpId> accesses;
  for (const Operand& operand : instruction.operands) {
    const auto* view = std::get_if<View>(&operand);
    if (view != nullptr && view->space != Space::hbm) accesses.push_back(ports_.after_accesses(*view));
  }
  for (const OpId access : accesses) expansion_.graph.follow(access, 1);
}

void ScalarUnit::compute(const Instruction& instruction) {
  follow_accesses(instruction);
  const int32_t latency = instruction.opcode == Opcode::s_load ? expansion_.chip.scalar.load_latency_cycles : 1;
  if (instruction.opcode == Opcode::s_read) {
    const OpId vreg = expansion_.read(instruction.operands[1]).at({});
    expansion_.graph.read(vreg);
    expansion_.graph.follow(expansion_.add({.resource = Resource::alu}), expansion_.chip.scalar.tile_read_cycles);
  }
  OpId last = no_op;
  for (int slot = 0; slot < info(instruction.opcode).slots; ++slot) {
    expansion_.graph.read(last);
    last = issue(Resource::scalar, 1, latency);
  }
  if (has_result(instruction.opcode)) {
    expansion_.write(last);
  } else {
    ports_.note_access(std::get<View>(instruction.operands.front()), last);
  }
}

}  // namespace tpusim::sim
