// The cross-lane units (XLUs): everything that moves data between lanes passes through one, with a long latency.
#include <cmath>

#include "sim/timing/rearrangement.hpp"
#include "sim/timing/rules.hpp"

namespace tpusim::sim {
namespace {

// Three rounds of a rotation and a combination.
constexpr int64_t sublane_reduction_slots = 6;
constexpr int64_t cells_in_square = lanes / sublanes;

// The ALUs fold the vregs along the axis into one. A row maximum therefore needs the whole row.
ReadyTimes reduce(Schedule& schedule, const Instruction& instruction, const Type& result) {
  const Type& type = schedule.stage.type_of(instruction.operands[1]);
  const ReadyTimes& source = schedule.read(instruction.operands[1]);
  const int64_t axis = std::get<int64_t>(instruction.operands[2]);
  const bool over_lanes = axis == type.rank() - 1;
  const bool over_sublanes = axis == type.rank() - 2;
  const int64_t parts = over_lanes ? source.size().columns : (over_sublanes ? source.size().rows : type.shape[axis]);
  int64_t planes_within = 1;
  for (int64_t later = axis + 1; later < type.rank() - 2; ++later) planes_within *= type.shape[later];
  const int64_t unpacking = packing(type.dtype) > 1 ? 1 : 0;

  ReadyTimes ready(result.shape);
  ready.fill(1, [&](const Cell cell) {
    const auto part = [&](int64_t i) {
      Cell from = cell;
      if (over_lanes || over_sublanes) {
        (over_lanes ? from.column : from.row) = i;
      } else {
        from.plane = (cell.plane / planes_within * parts + i) * planes_within + cell.plane % planes_within;
      }
      return schedule.alu(source.at(from), unpacking);
    };
    Cycles folded = part(0);
    for (int64_t i = 1; i < parts; ++i)
      folded = schedule.alu(std::max(folded, part(i)), info(instruction.opcode).slots);
    if (type.shape[axis] == 1 || !over_lanes) return schedule.alu(folded, over_sublanes ? sublane_reduction_slots : 0);
    return schedule.pop(schedule.issue(Resource::xlu, folded) + schedule.chip.xlu.latency_cycles);
  });
  return ready;
}

// A square of 128 x 128 goes in a vreg at a time, and comes out only when all of it is in.
ReadyTimes swap_rows_and_columns(Schedule& schedule, const Operand& operand, const Type& result) {
  const Chip::Xlu& xlu = schedule.chip.xlu;
  const ReadyTimes& source = schedule.read(operand);
  ReadyTimes ready(result.shape);
  const auto transpose_square = [&](Cell in, Cell out) {
    Cycles first = -1;
    Cycles last = 0;
    for (const int64_t end = std::min(in.row + cells_in_square, source.size().rows); in.row < end; ++in.row) {
      last = std::max(last, schedule.move_across_lanes(source.at(in)));
      if (first < 0) first = last;
    }
    const Cycles emerges = std::max(first + xlu.transpose_latency_cycles, last + 1);
    for (int64_t i = 0; i < cells_in_square && out.row < ready.size().rows; ++i, ++out.row) {
      ready[out] = schedule.pop(emerges + std::lround(static_cast<double>(i) * xlu.cycles_per_vreg));
    }
  };
  for (int64_t plane = 0; plane < source.size().count; ++plane) {
    for (int64_t column = 0; column < source.size().columns; ++column) {
      for (int64_t square = 0; square < ready.size().columns; ++square) {
        transpose_square({plane, square * cells_in_square, column}, {plane, column * cells_in_square, square});
      }
    }
  }
  return ready;
}

ReadyTimes transpose(Schedule& schedule, const Instruction& instruction, const Type& result) {
  const int64_t rank = result.rank();
  const auto source_axis = [&](int64_t axis) {
    return axis < 0 ? axis : std::get<int64_t>(instruction.operands[2 + axis]);
  };
  const Operand& source = instruction.operands[1];
  if (rank >= 2 && source_axis(rank - 1) == rank - 2 && source_axis(rank - 2) == rank - 1) {
    return swap_rows_and_columns(schedule, source, result);
  }
  if (source_axis(rank - 1) != rank - 1) return rearrange(schedule, source, result, Movement::across_lanes);
  return rearrange(schedule, source, result,
                   source_axis(rank - 2) == rank - 2 ? Movement::whole_vregs : Movement::across_sublanes);
}

ReadyTimes roll(Schedule& schedule, const Instruction& instruction, const Type& result) {
  const int64_t from_end = result.rank() - std::get<int64_t>(instruction.operands[2]);
  const Movement movement =
      from_end == 1 ? Movement::across_lanes : (from_end == 2 ? Movement::across_sublanes : Movement::whole_vregs);
  return rearrange(schedule, instruction.operands[1], result, movement);
}

// Each vreg of the result may draw on every vreg along the axis: a permutation of each, and a choice between them.
ReadyTimes gather_along(Schedule& schedule, const Instruction& instruction, const Type& result) {
  const Type& type = schedule.stage.type_of(instruction.operands[1]);
  const int64_t axis = std::get<int64_t>(instruction.operands[2]);
  const Cycles source = schedule.read(instruction.operands[1]).latest();
  const ReadyTimes& indices = schedule.read(instruction.operands[3]);
  const int rows = packing(type.dtype);
  const bool over_lanes = axis == type.rank() - 1;
  const int64_t parts = cdiv(type.shape[axis], over_lanes ? lanes : axis == type.rank() - 2 ? sublanes * rows : 1);
  ReadyTimes ready(result.shape);
  ready.fill(rows, [&](Cell cell) {
    const Cycles start = std::max(source, indices.at(cell, rows));
    Cycles chosen = start;
    for (int64_t part = 0; part < parts; ++part) {
      const Cycles permuted = over_lanes
                                  ? schedule.pop(schedule.move_across_lanes(start) + schedule.chip.xlu.latency_cycles)
                                  : schedule.alu(start);
      chosen = schedule.alu(std::max(chosen, permuted), part == 0 ? 0 : 2);
    }
    return chosen;
  });
  return ready;
}

}  // namespace

void cross_lane_unit_rules(Schedule& schedule, const Instruction& instruction) {
  const Cost cost = info(instruction.opcode).cost;
  const auto rule = cost == Cost::reduce      ? reduce
                    : cost == Cost::transpose ? transpose
                    : cost == Cost::gather    ? gather_along
                                              : roll;
  schedule.write(rule(schedule, instruction, schedule.stage.type_of(instruction.operands.front())));
}

}  // namespace tpusim::sim
