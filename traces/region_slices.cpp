#include "traces/region_slices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/text.hpp"
#include "traces/lanes.hpp"
#include "traces/trace_file.hpp"

namespace tpusim::traces {
namespace {

bool compares_integer_tiles(const Stage& stage, const Instruction& instruction) {
  return is_comparison(instruction.opcode) &&
         std::any_of(instruction.operands.begin() + 1, instruction.operands.end(), [&](const Operand& operand) {
           return std::holds_alternative<TileRegister>(operand) && !is_float(stage.type_of(operand).dtype);
         });
}

std::string region_label(const sim::RegionTiming& timing) {
  std::vector<std::string> causes;
  for (size_t cause = 0; cause < timing.causes.size(); ++cause) {
    if (timing.causes[cause] > 0)
      causes.push_back(fmt::format(R"("{}":{})", sim::cause_names[cause], timing.causes[cause]));
  }
  std::vector<std::string> busy;
  for (size_t unit = 0; unit < timing.busy.size(); ++unit) {
    if (timing.busy[unit] == 0 || static_cast<Unit>(unit) == Unit::dma) continue;
    busy.push_back(
        fmt::format(R"("{}":{:.3f})", unit_names[unit], timing.busy[unit] / static_cast<double>(timing.length)));
  }
  const std::string_view largest = sim::cause_names[std::ranges::max_element(timing.causes) - timing.causes.begin()];
  return slice_label(largest, largest,
                     fmt::format(R"("pc":{},"causes":{{{}}},"busy":{{{}}})", timing.first_instruction,
                                 join(causes, ","), join(busy, ",")));
}

// Neighbouring scalar instructions of one source line make one slice: at a cycle or two each, they would drown the
// rest.
std::vector<InstructionSlice> instruction_slices(const Program& program, const Stage& stage,
                                                 const sim::RegionTiming& timing) {
  constexpr Cycles scalar_gap = 16;
  std::vector<InstructionSlice> slices;
  const Instruction* open_scalar = nullptr;
  for (size_t i = 0; i < timing.instructions.size(); ++i) {
    const int pc = timing.first_instruction + static_cast<int>(i);
    const Instruction& instruction = stage.code[pc];
    const OpcodeInfo& row = info(instruction.opcode);
    const Cycles start = timing.instructions[i].start;
    const Cycles end = std::min(timing.instructions[i].end, timing.length);
    if (end <= start) continue;

    const bool is_scalar = !is_tile_instruction(instruction.opcode);
    if (is_scalar && open_scalar != nullptr && open_scalar->source == instruction.source &&
        start <= slices.back().end + scalar_gap && end + scalar_gap >= slices.back().start) {
      slices.back().start = std::min(slices.back().start, start);
      slices.back().end = std::max(slices.back().end, end);
      continue;
    }
    open_scalar = is_scalar ? &instruction : nullptr;
    const Unit unit = is_scalar ? Unit::scalar : row.unit;
    const std::string_view unit_name = unit_names[static_cast<size_t>(unit)];
    slices.push_back({unit, 0, start, end,
                      slice_label(is_scalar ? unit_name : row.mnemonic, unit_name, origin_args(program, stage, pc))});
  }
  return slices;
}

}  // namespace

Work highest_work(std::span<const Instruction> code) {
  Work work = Work::copies;
  for (const Instruction& instruction : code) {
    if (info(instruction.opcode).unit == Unit::mxu) return Work::products;
    if (is_tile_instruction(instruction.opcode)) work = Work::tiles;
  }
  return work;
}

std::string origin_args(const Program& program, const Stage& stage, int instruction) {
  return fmt::format(R"("pc":{},"line":{})", instruction,
                     json_string(program.describe(stage.code[instruction].source)));
}

RegionSlices slice_region(const Program& program, const Stage& stage, const sim::RegionTiming& timing) {
  RegionSlices region{region_label(timing), instruction_slices(program, stage, timing)};
  std::ranges::stable_sort(region.instructions, {}, &InstructionSlice::start);
  std::array<Lanes, unit_names.size()> lanes_by_unit;
  for (InstructionSlice& slice : region.instructions) {
    slice.lane = lanes_by_unit[static_cast<size_t>(slice.unit)].place(slice.start, slice.end);
  }
  const auto code = std::span(stage.code).subspan(timing.first_instruction, timing.instructions.size());
  region.work = highest_work(code);
  region.builds_mask = std::ranges::any_of(
      code, [&](const Instruction& instruction) { return compares_integer_tiles(stage, instruction); });
  return region;
}

}  // namespace tpusim::traces
