#include "sim/timing/units/cross_lane_unit.hpp"

#include <cmath>
#include <utility>

namespace tpusim::sim {
namespace {

constexpr int64_t sublane_reduction_slots = 6;
constexpr int64_t cells_in_square = lanes / sublanes;

// A slot of the XLUs lasts as long as a reduction, so moving the elements of `cells` cells may take several.
OpId push_to_move(Expansion& expansion, int cells) {
  const Chip::Xlu& xlu = expansion.chip.xlu;
  const auto slots = static_cast<int32_t>(std::lround(cells * xlu.cycles_per_vreg / xlu.reduce_cycles_per_vreg));
  return expansion.add({.resource = Resource::xlu, .slots = std::max(slots, 1)});
}

// The vregs that lie along one axis of a tile, if each is `rows` cells high.
struct VregsAlong {
  VregsAlong(const Type& type, int64_t axis, int64_t vreg_rows)
      : is_over_lanes(axis == type.rank() - 1),
        is_over_sublanes(axis == type.rank() - 2),
        rows(vreg_rows),
        count(cdiv(type.shape[axis], is_over_lanes ? lanes : (is_over_sublanes ? sublanes * rows : 1))) {
    for (int64_t later = axis + 1; later < type.rank() - 2; ++later) planes_within *= type.shape[later];
  }

  // The i-th that is in line with a cell of a result, which has `result_size` elements along the axis.
  [[nodiscard]] Cell at(Cell cell, int64_t i, int64_t result_size) const {
    if (is_over_lanes) return {cell.plane, cell.row, i};
    if (is_over_sublanes) return {cell.plane, i * rows, cell.column};
    const int64_t outer = cell.plane / planes_within / result_size;
    return {(outer * count + i) * planes_within + cell.plane % planes_within, cell.row, cell.column};
  }

  bool is_over_lanes;
  bool is_over_sublanes;
  int64_t rows;
  int64_t count;
  int64_t planes_within = 1;
};

}  // namespace

OpId rotate_lanes(Expansion& expansion, OpId vreg) {
  expansion.graph.read(vreg);
  return expansion.pop(push_to_move(expansion, 1), expansion.chip.xlu.latency_cycles);
}

const Vregs& read_in_every_lane(Expansion& expansion, const Operand& operand) {
  Vregs& column = expansion.read(operand);
  if (std::exchange(column.is_in_one_lane, false)) {
    column.fill(packing(expansion.stage.type_of(operand).dtype),
                [&](Cell cell) { return rotate_lanes(expansion, column[cell]); });
  }
  return column;
}

void expand_reduction(Expansion& expansion, const Instruction& instruction) {
  const Type& type = expansion.stage.type_of(instruction.operands[1]);
  const Vregs& source = expansion.read(instruction.operands[1]);
  const int64_t axis = std::get<int64_t>(instruction.operands[2]);
  const VregsAlong along(type, axis, 1);
  const int64_t unpacking = packing(type.dtype) > 1 ? 1 : 0;

  Vregs made(expansion.stage.type_of(instruction.operands.front()).shape);
  made.fill(1, [&](const Cell cell) {
    const auto part = [&](int64_t i) { return expansion.alu({source.at(along.at(cell, i, 1))}, unpacking); };
    OpId folded = part(0);
    for (int64_t i = 1; i < along.count; ++i) folded = expansion.alu({folded, part(i)}, info(instruction.opcode).slots);
    if (type.shape[axis] == 1 || !along.is_over_lanes)
      return expansion.alu({folded}, along.is_over_sublanes ? sublane_reduction_slots : 0);
    expansion.graph.read(folded);
    return expansion.pop(expansion.add({.resource = Resource::xlu}), expansion.chip.xlu.latency_cycles);
  });
  expansion.write(std::move(made));
}

// Each vreg of the result may draw on every vreg along the axis: a permutation of each, and a choice between them.
void expand_gather(Expansion& expansion, const Instruction& instruction) {
  constexpr int64_t choice_slots = 2;
  const Type& type = expansion.stage.type_of(instruction.operands[1]);
  const int64_t axis = std::get<int64_t>(instruction.operands[2]);
  const Vregs& source = expansion.read(instruction.operands[1]);
  const Vregs& indices = expansion.read(instruction.operands[3]);
  const Type& result = expansion.stage.type_of(instruction.operands.front());
  const int rows = packing(type.dtype);
  const VregsAlong along(type, axis, rows);
  Vregs made(result.shape);
  made.fill(rows, [&](Cell cell) {
    OpId chosen = no_op;
    for (int64_t i = 0; i < along.count; ++i) {
      const OpId part = source.at(along.at(cell, i, result.shape[axis]));
      if (along.is_over_lanes) expansion.graph.read(indices.at(cell));
      const OpId permuted =
          along.is_over_lanes ? rotate_lanes(expansion, part) : expansion.alu({part, indices.at(cell)});
      chosen = expansion.alu({permuted, chosen}, i == 0 ? 0 : choice_slots);
    }
    return chosen;
  });
  expansion.write(std::move(made));
}

Vregs transpose_squares(Expansion& expansion, const Vregs& source, const Type& result) {
  const Chip::Xlu& xlu = expansion.chip.xlu;
  Graph& graph = expansion.graph;
  const int cells = packing(result.dtype);
  const auto spacing = static_cast<int32_t>(cells * xlu.cycles_per_vreg);
  Vregs made(result.shape);
  const auto transpose_square = [&](Cell in, Cell out) {
    OpId first = no_op;
    OpId last = no_op;
    for (const int64_t end = std::min(in.row + cells_in_square, source.size().rows); in.row < end; in.row += cells) {
      graph.read(source.at(in));
      graph.follow(last, spacing);
      last = push_to_move(expansion, cells);
      if (first == no_op) first = last;
    }
    graph.follow(first, xlu.transpose_latency_cycles);
    for (int64_t i = 0; i < cells_in_square && out.row < made.size().rows; ++i, ++out.row) {
      if (i % cells == 0) last = expansion.pop(last, spacing);
      made[out] = last;
    }
  };
  for (int64_t plane = 0; plane < source.size().count; ++plane) {
    for (int64_t column = 0; column < source.size().columns; ++column) {
      for (int64_t square = 0; square < made.size().columns; ++square) {
        transpose_square({plane, square * cells_in_square, column}, {plane, column * cells_in_square, square});
      }
    }
  }
  return made;
}

}  // namespace tpusim::sim
