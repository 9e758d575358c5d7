// The vector unit: a few ALU slots, each a whole vreg wide, and one pipe for transcendental functions (the EUP).
#include <bit>
#include <cstdlib>

#include "sim/timing/rearrangement.hpp"
#include "sim/timing/rules.hpp"

namespace tpusim::sim {
namespace {

// One operation for each vreg of the result, another to pass between integer and float, and another for each
// further halving or doubling of the width.
int64_t conversion_slots(DType from, DType to) {
  if (from == DType::boolean || to == DType::boolean) return 1;
  const int width_steps = std::abs(std::countr_zero<unsigned>(packing(from)) - std::countr_zero<unsigned>(packing(to)));
  return std::max(1, width_steps + (is_float(from) != is_float(to) ? 1 : 0));
}

// The ALUs work on packed elements if they only move bits, or on a chip that computes in bf16.
bool works_packed(Opcode opcode, DType dtype, const Chip& chip) {
  return packing(dtype) == 1 || has(opcode, Traits::moves_bits) || (dtype == DType::bf16 && chip.vpu.native_bf16 != 0);
}

}  // namespace

void vector_unit_rules(Schedule& schedule, const Instruction& instruction) {
  const OpcodeInfo& row = info(instruction.opcode);
  if (row.cost == Cost::layout) {
    layout_rules(schedule, instruction);
    return;
  }
  const Type& result = schedule.stage.type_of(instruction.operands.front());
  DType dtype = result.dtype;
  std::vector<const ReadyTimes*> sources;
  for (size_t i = 1; i < instruction.operands.size(); ++i) {
    if (!std::holds_alternative<TileRegister>(instruction.operands[i])) continue;
    sources.push_back(&schedule.read(instruction.operands[i]));
    if (is_comparison(instruction.opcode)) dtype = schedule.stage.type_of(instruction.operands[i]).dtype;
  }

  const bool converts = row.cost == Cost::convert;
  const int64_t slots =
      converts ? conversion_slots(schedule.stage.type_of(instruction.operands[1]).dtype, dtype) : row.slots;
  const auto compute = [&](Cycles ready) {
    ready = schedule.alu(ready, slots);
    if (row.cost != Cost::transcendental) return ready;
    // The last of those slots pushed the operand into the pipe.
    const Cycles pushed = schedule.issue(Resource::eup, ready - schedule.chip.vpu.latency_cycles);
    return schedule.pop(pushed + schedule.chip.eup.latency_cycles);
  };

  const int rows = packing(dtype);
  const bool is_direct = converts || works_packed(instruction.opcode, dtype, schedule.chip);
  ReadyTimes done(result.shape);
  done.fill(rows, [&](Cell cell) {
    Cycles ready = 0;
    for (const ReadyTimes* source : sources) ready = std::max(ready, source->at(cell, rows));
    if (is_direct) return compute(ready);
    Cycles computed = ready;
    for (int part = 0; part < rows; ++part)
      computed = std::max(computed, compute(schedule.alu(ready, std::ssize(sources))));
    return schedule.alu(computed);
  });
  schedule.write(std::move(done));
}

}  // namespace tpusim::sim
