#include "sim/timing/carried_tiles.hpp"

#include <algorithm>

#include "isa/operands.hpp"

namespace tpusim::sim {
namespace {

struct TileSpan {
  int first = -1;  // the regions that name the tile
  int last = -1;
  int writes = 0;
  bool is_read_first = false;  // so its value comes round a loop
  bool is_in_memory = false;   // a loaded tile, a constant, or a rearrangement of those

  [[nodiscard]] bool is_carried() const { return first < last || is_read_first; }
};

std::vector<TileSpan> find_spans(const Stage& stage, std::span<const Region> regions) {
  std::vector<TileSpan> spans(stage.tile_types.size());
  for (int region = 0; region < std::ssize(regions); ++region) {
    const auto mention = [&](TileRegister tile, bool is_read) -> TileSpan& {
      TileSpan& span = spans[tile.id];
      if (span.first < 0) span = {.first = region, .is_read_first = is_read};
      span.last = region;
      return span;
    };
    for (int position = regions[region].first; position < regions[region].end; ++position) {
      const Instruction& instruction = stage.code[position];
      bool is_in_memory = instruction.opcode == Opcode::load || info(instruction.opcode).cost == Cost::layout;
      const auto read = [&](TileRegister tile) { is_in_memory = mention(tile, true).is_in_memory && is_in_memory; };
      const auto write = [&](TileRegister tile) {
        TileSpan& span = mention(tile, false);
        span.is_in_memory = ++span.writes == 1 && is_in_memory;
      };
      for_each_read(instruction, Overloaded{read, [](ScalarRegister) {}});
      for_result(instruction, Overloaded{write, [](ScalarRegister) {}});
    }
  }
  return spans;
}

// What is live on entering a loop stays so until its last branch back.
void extend_over_loops(const Stage& stage, std::span<const Region> regions, std::vector<TileSpan>& spans) {
  for (int end = 0; end < std::ssize(regions); ++end) {
    const Instruction& branch = stage.code[regions[end].end - 1];
    if (info(branch.opcode).cost != Cost::branch) continue;
    const int target = stage.labels[std::get<Label>(branch.operands.back()).id].position;
    const auto top = std::ranges::lower_bound(regions, target, {}, &Region::first) - regions.begin();
    if (top > end) continue;
    for (TileSpan& span : spans) {
      if (span.first < top && span.last >= top) span.last = std::max(span.last, end);
    }
  }
}

}  // namespace

CarriedTiles find_carried_tiles(const Stage& stage, std::span<const Region> regions, const Chip& chip) {
  std::vector<TileSpan> spans = find_spans(stage, regions);
  extend_over_loops(stage, regions, spans);
  std::vector<std::pair<int64_t, size_t>> by_size;
  for (size_t tile = 0; tile < spans.size(); ++tile) {
    if (spans[tile].is_carried()) by_size.emplace_back(vreg_count(stage.tile_types[tile]), tile);
  }
  std::ranges::sort(by_size);

  CarriedTiles carried{std::vector(spans.size(), Home::none), std::vector<int64_t>(regions.size()),
                       std::vector<int64_t>(regions.size())};
  for (const auto& [vregs, tile] : by_size) {
    const TileSpan& span = spans[tile];
    const auto during = [&](std::vector<int64_t>& by_region) {
      return std::span(by_region).subspan(span.first, span.last - span.first + 1);
    };
    if (span.is_in_memory) {
      carried.homes[tile] = Home::its_buffer;
      continue;
    }
    const bool fits = std::ranges::max(during(carried.held_vregs)) + vregs <= chip.vpu.registers / 2;
    carried.homes[tile] = fits ? Home::registers : Home::spill;
    for (int64_t& taken : during(fits ? carried.held_vregs : carried.spilled_vregs)) taken += vregs;
  }
  return carried;
}

}  // namespace tpusim::sim
