#include "sim/machine/work_list.hpp"

#include <algorithm>
#include <optional>

#include "isa/operands.hpp"
#include "sim/state/place.hpp"

namespace tpusim::sim {
namespace {

// By buffer.
std::vector<bool> find_dma_buffers(const Stage& stage) {
  std::vector<bool> is_named(stage.buffers.size());
  for (const Instruction& instruction : stage.code) {
    if (info(instruction.opcode).cost != Cost::dma_start) continue;
    for (const Operand& operand : instruction.operands) {
      const auto* view = std::get_if<View>(&operand);
      if (view != nullptr && view->space != Space::hbm) is_named[view->index] = true;
    }
  }
  return is_named;
}

bool is_always_inside(const View& view) {
  const bool moves = std::ranges::any_of(view.ranges, [](const Range& range) { return range.base || range.count; });
  return !moves && locate(view, {}).is_inside();
}

class WorkChooser {
 public:
  WorkChooser(const Stage& stage, const KnownValues::OfStage& known)
      : known_(known), may_race_(find_dma_buffers(stage)) {}

  [[nodiscard]] std::optional<Work::Kind> kind_of(const Instruction& instruction) const {
    const Opcode opcode = instruction.opcode;
    if (info(opcode).unit == Unit::vmem || opcode == Opcode::s_load || opcode == Opcode::s_store)
      return kind_of_access(instruction);
    bool runs = true;
    if (opcode != Opcode::print) for_each_read(instruction, [&](auto value) { runs = runs && is_known(value); });
    for_result(instruction, [&](auto result) { runs = is_known(result); });
    return runs ? std::optional(Work::Kind::run) : std::nullopt;
  }

 private:
  [[nodiscard]] bool is_known(ScalarRegister scalar) const { return known_.scalars[scalar.id]; }
  [[nodiscard]] bool is_known(TileRegister tile) const { return known_.tiles[tile.id]; }
  [[nodiscard]] bool is_known(std::optional<ScalarRegister> scalar) const { return !scalar || is_known(*scalar); }

  [[nodiscard]] std::optional<Work::Kind> kind_of_access(const Instruction& access) const {
    const View& view = view_of_access(access);
    if (!is_known(access.guard) ||
        !std::ranges::all_of(view.ranges, [&](const Range& range) { return is_known(range.base); })) {
      return has_result(access.opcode) ? std::nullopt : std::optional(Work::Kind::store_anywhere);
    }
    bool runs = known_.buffers[view.index];
    for_result(access, [&](auto result) { runs = is_known(result); });
    if (runs || !is_tile_instruction(access.opcode)) return Work::Kind::run;
    const bool may_fault = view.space == Space::smem || may_race_[view.index] || !is_always_inside(view);
    return may_fault ? std::optional(Work::Kind::check_access) : std::nullopt;
  }

  const KnownValues::OfStage& known_;
  std::vector<bool> may_race_;  // by buffer
};

}  // namespace

std::vector<std::vector<Work>> list_work(const Stage& stage, std::span<const Region> regions,
                                         const KnownValues::OfStage& known) {
  const WorkChooser chooser(stage, known);
  std::vector<std::vector<Work>> work;
  for (const Region& region : regions) {
    std::vector<Work>& listed = work.emplace_back();
    for (int position = region.first; position < region.end; ++position) {
      if (const auto kind = chooser.kind_of(stage.code[position])) listed.push_back({position, *kind});
    }
  }
  return work;
}

}  // namespace tpusim::sim
