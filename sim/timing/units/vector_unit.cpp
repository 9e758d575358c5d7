#include "sim/timing/units/vector_unit.hpp"

#include <bit>
#include <cstdlib>

#include "sim/timing/units/cross_lane_unit.hpp"
#include "sim/timing/units/transcendental_unit.hpp"

namespace tpusim::sim {
namespace {

using Inputs = std::vector<OpId>;

int64_t conversion_slots(DType from, DType to) {
  if (from == DType::boolean || to == DType::boolean) return 1;
  const int width_steps = std::abs(std::countr_zero<unsigned>(packing(from)) - std::countr_zero<unsigned>(packing(to)));
  return std::max(1, width_steps + (is_float(from) != is_float(to) ? 1 : 0));
}

bool works_packed(Opcode opcode, DType dtype, const Chip& chip) {
  return packing(dtype) == 1 || has(opcode, Traits::moves_bits) || (dtype == DType::bf16 && chip.vpu.native_bf16 != 0);
}

// How many of a vreg's `rows` cells the tile fills, as a power of two.
int filled_parts(const Vregs& tile, int rows) {
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(std::min<int64_t>(rows, tile.size().rows))));
}

// Packs the cells of one vreg, two at a time.
template <typename Part>
OpId pack(Expansion& expansion, int first, int count, const Part& part) {
  if (count == 1) return part(first);
  const OpId upper = pack(expansion, first, count / 2, part);
  const OpId lower = pack(expansion, first + count / 2, count / 2, part);
  return expansion.alu({upper, lower});
}

}  // namespace

void expand_elementwise(Expansion& expansion, const Instruction& instruction) {
  const OpcodeInfo& row = info(instruction.opcode);
  const Type& result = expansion.stage.type_of(instruction.operands.front());
  DType dtype = result.dtype;
  const bool is_column = planes_of(result.shape).columns == 1;
  std::vector<const Vregs*> sources;
  for (size_t i = 1; i < instruction.operands.size(); ++i) {
    if (!std::holds_alternative<TileRegister>(instruction.operands[i])) continue;
    if (instruction.opcode == Opcode::divide && i == 2) continue;  // the chip multiplies by its reciprocal
    const Operand& operand = instruction.operands[i];
    sources.push_back(is_column ? &expansion.read(operand) : &read_in_every_lane(expansion, operand));
    if (is_comparison(instruction.opcode)) dtype = expansion.stage.type_of(operand).dtype;
  }
  const auto compute = [&](const Inputs& inputs) {
    return row.cost == Cost::transcendental ? transcendental(expansion, inputs, row.slots)
                                            : expansion.alu(inputs, row.slots);
  };
  Inputs unpacked;
  const auto compute_unpacked = [&](const Inputs& inputs) {
    unpacked = inputs;
    for (OpId& input : unpacked) input = input == no_op ? no_op : expansion.alu({input});
    return compute(unpacked);
  };

  const int rows = packing(dtype);
  const bool is_direct = works_packed(instruction.opcode, dtype, expansion.chip);
  Vregs made(result.shape);
  made.is_in_one_lane = std::ranges::any_of(sources, &Vregs::is_in_one_lane);
  const int parts = filled_parts(made, rows);
  Inputs in(std::max<size_t>(sources.size(), 1), no_op);
  Inputs before;
  OpId neighbour = no_op;
  made.fill(rows, [&](Cell cell) {
    for (size_t i = 0; i < sources.size(); ++i) in[i] = sources[i]->at(cell);
    if (cell.column > 0 && !sources.empty() && in == before) return neighbour;
    before = in;
    return neighbour = is_direct ? compute(in) : pack(expansion, 0, parts, [&](int) { return compute_unpacked(in); });
  });
  expansion.write(std::move(made));
}

void expand_conversion(Expansion& expansion, const Instruction& instruction) {
  const Type& result = expansion.stage.type_of(instruction.operands.front());
  const DType from = expansion.stage.type_of(instruction.operands[1]).dtype;
  const Vregs& source = expansion.read(instruction.operands[1]);
  const int rows = packing(result.dtype);
  const Vregs& random_words =
      expansion.read(instruction.opcode == Opcode::convert_random ? instruction.operands[2] : Operand());
  const int64_t slots_before_packing =
      instruction.opcode == Opcode::convert_random || is_float(from) != is_float(result.dtype) ? 1 : 0;
  Vregs made(result.shape);
  const int parts = filled_parts(made, rows) / packing(from);
  made.is_in_one_lane = source.is_in_one_lane;
  made.fill(rows, [&](Cell cell) {
    if (cell.column > 0 && source.at(cell) == source.at({cell.plane, cell.row, cell.column - 1}))
      return made[{cell.plane, cell.row, cell.column - 1}];
    if (parts <= 1) return expansion.alu({source.at(cell)}, conversion_slots(from, result.dtype));
    return pack(expansion, 0, parts, [&](int part) {
      const Cell wide{cell.plane, cell.row + int64_t{part} * packing(from), cell.column};
      return expansion.alu({source.at(wide), random_words.at(wide)}, slots_before_packing);
    });
  });
  expansion.write(std::move(made));
}

}  // namespace tpusim::sim
