#include "sim/timing/rearrangement.hpp"

namespace tpusim::sim {
namespace {

Cycles move(Schedule& schedule, Cycles ready, Movement movement) {
  if (movement == Movement::whole_vregs) return ready;
  if (movement == Movement::across_sublanes) return schedule.alu(ready, schedule.chip.vpu.shuffle_slots);
  return schedule.alu(schedule.pop(schedule.move_across_lanes(ready) + schedule.chip.xlu.latency_cycles));
}

int64_t rows_in_vreg(const Type& type) { return sublanes * packing(type.dtype); }

// What it takes to shift a tile by `offset` elements along an axis.
Movement shift(const Type& type, int64_t axis, int64_t offset) {
  if (axis == type.rank() - 1 && offset % lanes != 0) return Movement::across_lanes;
  if (axis == type.rank() - 2 && offset % rows_in_vreg(type) != 0) return Movement::across_sublanes;
  return Movement::whole_vregs;
}

Movement reshape_movement(const Type& source, const Type& result) {
  const Planes from = planes_of(source.shape);
  const Planes to = planes_of(result.shape);
  if (from.columns != to.columns) {
    return from.columns % lanes == 0 && to.columns % lanes == 0 ? Movement::across_sublanes : Movement::across_lanes;
  }
  const bool rows_stay =
      from.rows == to.rows || (from.rows % rows_in_vreg(source) == 0 && to.rows % rows_in_vreg(source) == 0);
  return rows_stay ? Movement::whole_vregs : Movement::across_sublanes;
}

ReadyTimes slice(Schedule& schedule, const Instruction& instruction, const Type& result) {
  const Type& type = schedule.stage.type_of(instruction.operands[1]);
  const auto integer = [&](int64_t axis, int which) {
    return std::get<int64_t>(instruction.operands[2 + 2 * axis + which]);
  };
  Movement movement = Movement::whole_vregs;
  Cell origin;
  bool is_dense = true;
  for (int64_t axis = 0; axis < type.rank(); ++axis) {
    const int64_t start = integer(axis, 0);
    is_dense = is_dense && integer(axis, 1) == 1;
    movement = std::max(movement, shift(type, axis, integer(axis, 1) == 1 ? start : 1));
    if (axis == type.rank() - 1) origin.column = start / lanes;
    if (axis == type.rank() - 2) origin.row = start / sublanes;
    if (axis < type.rank() - 2) origin.plane = origin.plane * type.shape[axis] + start;
  }
  if (!is_dense) return rearrange(schedule, instruction.operands[1], result, movement);
  const ReadyTimes& source = schedule.read(instruction.operands[1]);
  const int rows = packing(result.dtype);
  ReadyTimes ready(result.shape);
  ready.fill(rows, [&](Cell cell) {
    const Cell from{origin.plane + cell.plane, origin.row + cell.row, origin.column + cell.column};
    return move(schedule, source.at(from, rows), movement);
  });
  return ready;
}

ReadyTimes concatenate(Schedule& schedule, const Instruction& instruction, const Type& result) {
  const int64_t axis = std::get<int64_t>(instruction.operands[1]);
  ReadyTimes ready(result.shape);
  const Planes size = ready.size();
  int64_t offset = 0;
  int64_t planes_before = 0;
  for (size_t i = 2; i < instruction.operands.size(); ++i) {
    const Type& type = schedule.stage.type_of(instruction.operands[i]);
    ReadyTimes part = rearrange(schedule, instruction.operands[i], type, shift(type, axis, offset));
    const Cell origin{axis < type.rank() - 2 ? planes_before : 0, axis == type.rank() - 2 ? offset / sublanes : 0,
                      axis == type.rank() - 1 ? offset / lanes : 0};
    part.fill(1, [&](Cell cell) {
      Cycles& time = ready[{origin.plane + cell.plane, std::min(origin.row + cell.row, size.rows - 1),
                            std::min(origin.column + cell.column, size.columns - 1)}];
      return time = std::max(time, part[cell]);
    });
    offset += type.shape[axis];
    planes_before += part.size().count;
  }
  return ready;
}

ReadyTimes lay_out(Schedule& schedule, const Instruction& instruction, const Type& result) {
  const Operand& source = instruction.operands[1];
  switch (instruction.opcode) {
    case Opcode::slice: return slice(schedule, instruction, result);
    case Opcode::concatenate: return concatenate(schedule, instruction, result);
    case Opcode::bitcast: return rearrange(schedule, source, result, Movement::whole_vregs);
    case Opcode::reshape:
      return rearrange(schedule, source, result, reshape_movement(schedule.stage.type_of(source), result));
    default: {
      // A reduction leaves its result in every lane, so repeating it takes no work.
      const ReadyTimes& repeated = schedule.read(source);
      ReadyTimes ready(result.shape);
      ready.fill(1, [&](Cell cell) { return std::max(repeated.at(cell), schedule.scalars_ready()); });
      return ready;
    }
  }
}

}  // namespace

ReadyTimes rearrange(Schedule& schedule, const Operand& source, const Type& result, Movement movement) {
  const ReadyTimes& from = schedule.read(source);
  const int rows = packing(result.dtype);
  const int64_t pieces = cdiv(vreg_count(schedule.stage.type_of(source)), vreg_count(result));
  ReadyTimes ready(result.shape);
  const bool is_aligned = from.size().rows == ready.size().rows && from.size().columns == ready.size().columns;
  ready.fill(rows, [&](Cell cell) {
    const int64_t first = ready.flat(cell) * from.cells() / ready.cells();
    const int64_t last = std::min(ready.flat(cell) + (rows - 1) * ready.size().columns, ready.cells() - 1);
    const Cycles available =
        is_aligned ? from.at(cell, rows) : from.latest(first, cdiv((last + 1) * from.cells(), ready.cells()));
    Cycles moved = available;
    for (int64_t piece = 0; piece < pieces; ++piece) moved = std::max(moved, move(schedule, available, movement));
    return moved;
  });
  return ready;
}

void layout_rules(Schedule& schedule, const Instruction& instruction) {
  schedule.write(lay_out(schedule, instruction, schedule.stage.type_of(instruction.operands.front())));
}

}  // namespace tpusim::sim
