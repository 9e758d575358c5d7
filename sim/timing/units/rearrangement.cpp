#include "sim/timing/units/rearrangement.hpp"

#include "sim/timing/units/cross_lane_unit.hpp"

namespace tpusim::sim {
namespace {

enum class Movement : uint8_t { whole_vregs, across_sublanes, across_lanes };

// Moves a vreg's elements, and merges them with those that have been gathered already.
OpId move_into(Expansion& expansion, OpId gathered, OpId vreg, Movement movement) {
  if (movement == Movement::whole_vregs || vreg == no_op) return gathered == no_op ? vreg : gathered;
  const OpId moved = movement == Movement::across_lanes ? rotate_lanes(expansion, vreg)
                                                        : expansion.alu({vreg}, expansion.chip.vpu.shuffle_slots - 1);
  return expansion.alu({moved, gathered});
}

// Each vreg of the result is gathered from its share of the source, in order.
Vregs rearrange(Expansion& expansion, const Operand& source, const Type& result, Movement movement) {
  const Vregs& from = expansion.read(source);
  const int rows = packing(result.dtype);
  const int64_t pieces = cdiv(vreg_count(expansion.stage.type_of(source)), vreg_count(result));
  Vregs made(result.shape);
  const int64_t source_cells = std::ssize(from.cells());
  const int64_t cells = std::ssize(made.cells());
  const bool keeps_columns = from.size().columns == made.size().columns;
  made.fill(rows, [&](Cell cell) {
    // A column of the source stays a column if it can.
    const int64_t stride = keeps_columns ? made.size().columns : 1;
    const int64_t line = made.flat(cell) / stride;
    const int64_t lines = std::min<int64_t>(rows, made.size().rows - cell.row);
    OpId gathered = no_op;
    for (int64_t piece = 0; piece < pieces; ++piece) {
      const int64_t at = (line * pieces + piece * lines) * source_cells / (cells * pieces);
      const int64_t index = std::min(at * stride + made.flat(cell) % stride, source_cells - 1);
      gathered = move_into(expansion, gathered, from.cells()[index], movement);
    }
    return gathered;
  });
  return made;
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

// Rows that keep their order and lie in whole cells only change their names, though a packed vreg may be split.
Vregs reshape(Expansion& expansion, const Operand& source, const Type& result) {
  const Type& type = expansion.stage.type_of(source);
  const Planes from = planes_of(type.shape);
  const Planes to = planes_of(result.shape);
  if (from.columns != to.columns || from.rows % sublanes != 0 || to.rows % sublanes != 0)
    return rearrange(expansion, source, result, reshape_movement(type, result));
  const Vregs& cells = expansion.read(source);
  Vregs made(result.shape);
  made.fill(packing(result.dtype), [&](Cell cell) { return cells.cells()[made.flat(cell)]; });
  return made;
}

Vregs slice(Expansion& expansion, const Instruction& instruction, const Type& result) {
  const Type& type = expansion.stage.type_of(instruction.operands[1]);
  const auto integer = [&](int64_t axis, int which) {
    return std::get<int64_t>(instruction.operands[2 + 2 * axis + which]);
  };
  Movement movement = Movement::whole_vregs;
  bool is_dense = true;
  for (int64_t axis = 0; axis < type.rank(); ++axis) {
    is_dense = is_dense && integer(axis, 1) == 1;
    movement = std::max(movement, shift(type, axis, integer(axis, 1) == 1 ? integer(axis, 0) : 1));
  }
  if (!is_dense) return rearrange(expansion, instruction.operands[1], result, movement);

  const Vregs& source = expansion.read(instruction.operands[1]);
  const int64_t rank = type.rank();
  Vregs made(result.shape);
  made.fill(packing(result.dtype), [&](Cell cell) {
    Cell from{0, cell.row + (rank < 2 ? 0 : integer(rank - 2, 0) / sublanes),
              cell.column + (rank < 1 ? 0 : integer(rank - 1, 0) / lanes)};
    for (int64_t axis = rank - 3, stride = 1; axis >= 0; stride *= type.shape[axis--]) {
      from.plane += (integer(axis, 0) + cell.plane % result.shape[axis]) * stride;
      cell.plane /= result.shape[axis];
    }
    return move_into(expansion, no_op, source.at(from), movement);
  });
  return made;
}

Vregs concatenate(Expansion& expansion, const Instruction& instruction, const Type& result) {
  const int64_t axis = std::get<int64_t>(instruction.operands[1]);
  const bool joins_planes = axis < result.rank() - 2;
  int64_t planes_within = 1;
  for (int64_t later = axis + 1; later < result.rank() - 2; ++later) planes_within *= result.shape[later];
  const int rows = packing(result.dtype);
  Vregs made(result.shape);
  int64_t offset = 0;
  for (size_t i = 2; i < instruction.operands.size(); ++i) {
    const Type& type = expansion.stage.type_of(instruction.operands[i]);
    const Vregs& part = expansion.read(instruction.operands[i]);
    const Movement movement = shift(type, axis, offset);
    Vregs(type.shape).fill(rows, [&](const Cell cell) {
      Cell to = cell;
      if (joins_planes) {
        const int64_t planes = type.shape[axis] * planes_within;
        to.plane = (cell.plane / planes * result.shape[axis] + offset) * planes_within + cell.plane % planes;
      } else if (axis == type.rank() - 2) {
        to.row += offset / rows_in_vreg(type) * rows;
      } else {
        to.column += offset / lanes;
      }
      return made[to] = move_into(expansion, made[to], part.at(cell), movement);
    });
    offset += type.shape[axis];
  }
  made.fill(rows, [&](Cell cell) { return made[cell]; });
  return made;
}

Vregs transpose(Expansion& expansion, const Instruction& instruction, const Type& result) {
  const int64_t rank = result.rank();
  const auto source_axis = [&](int64_t axis) {
    return axis < 0 ? axis : std::get<int64_t>(instruction.operands[2 + axis]);
  };
  const Operand& source = instruction.operands[1];
  if (rank >= 2 && source_axis(rank - 1) == rank - 2 && source_axis(rank - 2) == rank - 1) {
    return transpose_squares(expansion, expansion.read(source), result);
  }
  if (source_axis(rank - 1) != rank - 1) return rearrange(expansion, source, result, Movement::across_lanes);
  return rearrange(expansion, source, result,
                   source_axis(rank - 2) == rank - 2 ? Movement::whole_vregs : Movement::across_sublanes);
}

Vregs roll(Expansion& expansion, const Instruction& instruction, const Type& result) {
  const int64_t from_end = result.rank() - std::get<int64_t>(instruction.operands[2]);
  const Movement movement =
      from_end == 1 ? Movement::across_lanes : (from_end == 2 ? Movement::across_sublanes : Movement::whole_vregs);
  return rearrange(expansion, instruction.operands[1], result, movement);
}

Vregs broadcast(Expansion& expansion, const Operand& source, const Type& result) {
  const bool is_tile = std::holds_alternative<TileRegister>(source);
  const Vregs& repeated =
      planes_of(result.shape).columns == 1 ? expansion.read(source) : read_in_every_lane(expansion, source);
  Vregs made(result.shape);
  made.fill(packing(result.dtype), [&](Cell cell) { return is_tile ? repeated.at(cell) : expansion.scalars_ready(); });
  return made;
}

Vregs rearranged(Expansion& expansion, const Instruction& instruction, const Type& result) {
  const Operand& source = instruction.operands[1];
  switch (instruction.opcode) {
    case Opcode::slice: return slice(expansion, instruction, result);
    case Opcode::concatenate: return concatenate(expansion, instruction, result);
    case Opcode::bitcast: return rearrange(expansion, source, result, Movement::whole_vregs);
    case Opcode::reshape: return reshape(expansion, source, result);
    case Opcode::transpose: return transpose(expansion, instruction, result);
    case Opcode::roll:
    case Opcode::roll_strided: return roll(expansion, instruction, result);
    default: return broadcast(expansion, source, result);
  }
}

}  // namespace

void expand_rearrangement(Expansion& expansion, const Instruction& instruction) {
  const Type& result = expansion.stage.type_of(instruction.operands.front());
  Vregs made = rearranged(expansion, instruction, result);
  const Planes planes = planes_of(result.shape);
  if (planes.columns == 1 && planes.rows > 1 && std::holds_alternative<TileRegister>(instruction.operands[1])) {
    const bool was_column = planes_of(expansion.stage.type_of(instruction.operands[1]).shape).columns == 1;
    made.is_in_one_lane =
        was_column ? expansion.read(instruction.operands[1]).is_in_one_lane : instruction.opcode != Opcode::slice;
  }
  expansion.write(std::move(made));
}

}  // namespace tpusim::sim
