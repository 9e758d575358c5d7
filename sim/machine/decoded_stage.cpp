#include "sim/machine/decoded_stage.hpp"

#include <algorithm>
#include <map>

#include "sim/machine/run.hpp"

namespace tpusim::sim {
namespace {

// At the origin, with the view's own sizes.
Place nominal_place(const View& view) {
  Place place{&view, {view.whole.rank()}};
  for (int axis = 0; axis < place.box.rank; ++axis) place.box.size[axis] = static_cast<int32_t>(view.ranges[axis].size);
  return place;
}

class Decoder {
 public:
  explicit Decoder(const Launch& launch)
      : launch_(launch),
        stage_(launch.stage),
        decodes_views_(launch.run.options.shortcuts.decodes_views && !launch.sharing.any()) {}

  DecodedStage run() {
    const std::vector<Region> regions = find_regions(stage_);
    const std::vector<std::vector<Work>> work = list_work(stage_, regions, launch_.known);
    for (const Region& region : regions) {
      DecodedRegion decoded{.span = region, .last = decode({region.end - 1})};
      for (const Work& each : work[decoded_.regions.size()]) decoded.work.push_back(decode(each));
      const Instruction& last = stage_.code[region.end - 1];
      if (info(last.opcode).cost == Cost::branch) {
        const int position = stage_.labels[std::get<Label>(last.operands.back()).id].position;
        decoded.target =
            static_cast<int>(std::ranges::lower_bound(regions, position, {}, &Region::first) - regions.begin());
      }
      decoded_.regions.push_back(std::move(decoded));
    }
    return std::move(decoded_);
  }

 private:
  int literal(int32_t value) {
    const auto [entry, is_new] = literals_.try_emplace(value, stage_.scalar_registers + decoded_.literals.size());
    if (is_new) decoded_.literals.push_back(value);
    return entry->second;
  }

  Decoded decode(Work work) {
    const Instruction& instruction = stage_.code[work.position];
    const bool is_guarded = instruction.guard && work.kind == Work::Kind::run;
    Decoded decoded{instruction.opcode, work.kind, work.position, is_guarded ? instruction.guard->id : literal(1)};
    for (size_t i = 0; i < std::min(instruction.operands.size(), decoded.scalars.size()); ++i) {
      const Operand& operand = instruction.operands[i];
      if (const auto* scalar = std::get_if<ScalarRegister>(&operand)) decoded.scalars[i] = scalar->id;
      if (const auto* integer = std::get_if<int64_t>(&operand))
        decoded.scalars[i] = literal(static_cast<int32_t>(*integer));
    }
    if (decodes_views_) decoded.views = decode_views(instruction, work.kind);
    return decoded;
  }

  int decode_views(const Instruction& instruction, Work::Kind kind) {
    const Opcode opcode = instruction.opcode;
    if (opcode == Opcode::wait) return decode_wait(instruction);
    if (opcode == Opcode::dma || opcode == Opcode::dma_block) return decode_fetch(instruction);
    if (opcode != Opcode::s_load && kind != Work::Kind::check_access) return -1;
    const View& view = view_of_access(instruction);
    const bool is_plain = opcode == Opcode::s_load ? view.whole.dtype == DType::i32 : view.space == Space::vmem;
    const std::optional<Locator> locator = is_plain ? Locator::of(view) : std::nullopt;
    return locator ? append(decoded_.accesses, *locator) : -1;
  }

  int decode_wait(const Instruction& wait) {
    const View& awaited = std::get<View>(wait.operands[0]);
    const std::optional<Locator> semaphore = Locator::of(std::get<View>(wait.operands[1]));
    if (!semaphore || has_counts(awaited)) return -1;
    return append(decoded_.waits, {nominal_place(awaited).bytes(), *semaphore});
  }

  int decode_fetch(const Instruction& dma) {
    const Place from = nominal_place(std::get<View>(dma.operands[0]));
    const Place to = nominal_place(std::get<View>(dma.operands[1]));
    const bool is_fetch = from.view->space == Space::hbm && to.view->space == Space::vmem &&
                          !launch_.run.program.tensors[from.view->index].in_vmem;
    if (!is_fetch || carries_values(launch_, dma) || !launch_.run.followers.empty()) return -1;
    const std::optional<Locator> source = Locator::of(*from.view);
    const std::optional<Locator> destination = Locator::of(*to.view);
    const std::optional<Locator> semaphore = Locator::of(std::get<View>(dma.operands[2]));
    if (!source || !destination || !semaphore || from.elements() != to.elements()) return -1;
    const Fetch fetch{from.view->index, from.bytes(), count_pieces(from), to.bytes()};
    return append(decoded_.fetches, {fetch, *source, *destination, *semaphore});
  }

  template <typename Item>
  static int append(std::vector<Item>& items, const Item& item) {
    items.push_back(item);
    return static_cast<int>(items.size()) - 1;
  }

  const Launch& launch_;
  const Stage& stage_;
  bool decodes_views_;
  DecodedStage decoded_;
  std::map<int32_t, int> literals_;
};

}  // namespace

DecodedStage decode_stage(const Launch& launch) { return Decoder(launch).run(); }

bool carries_values(const Launch& launch, const Instruction& dma) {
  const auto is_known = [&](const Operand& end) {
    const View& view = std::get<View>(end);
    if (view.space == Space::hbm) return static_cast<bool>(launch.run.known.tensors[view.index]);
    return view.space == Space::smem || launch.known.buffers[view.index];
  };
  return is_known(dma.operands[0]) || is_known(dma.operands[1]);
}

}  // namespace tpusim::sim
