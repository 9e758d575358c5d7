#include "sim/timing/units/vmem_ports.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

namespace tpusim::sim {
namespace {

bool are_apart(const View& one, const View& other) {
  if (one.whole != other.whole) return false;
  for (size_t axis = 0; axis < one.ranges.size(); ++axis) {
    const Range& a = one.ranges[axis];
    const Range& b = other.ranges[axis];
    const auto precedes = [](const Range& left, const Range& right) {
      return left.offset + (left.size - 1) * left.step < right.offset;
    };
    if (a.base == b.base && (precedes(a, b) || precedes(b, a))) return true;
  }
  return false;
}

// Where the first cell of `part` lies in `stored`, if the two differ only by whole vregs of the last two axes.
std::optional<Cell> offset_in(const View& stored, const View& part) {
  if (stored == part) return Cell();
  const size_t rank = part.ranges.size();
  if (stored.whole != part.whole || rank < 2) return std::nullopt;
  if (!std::equal(part.ranges.begin(), part.ranges.end() - 2, stored.ranges.begin())) return std::nullopt;
  const auto along = [&](size_t axis, int64_t unit) -> std::optional<int64_t> {
    const Range& a = stored.ranges[axis];
    const Range& b = part.ranges[axis];
    const bool is_plain = a.base == b.base && a.step == 1 && b.step == 1 && !a.squeezed && !b.squeezed;
    return is_plain && (b.offset - a.offset) % unit == 0 ? std::optional(b.offset - a.offset) : std::nullopt;
  };
  const std::optional<int64_t> rows = along(rank - 2, sublanes * packing(part.whole.dtype));
  const std::optional<int64_t> columns = along(rank - 1, lanes);
  if (!rows || !columns) return std::nullopt;
  return Cell{0, *rows / sublanes, *columns / lanes};
}

// A vreg's eight rows come from eight banks in one slot, unless their stride makes them share banks.
int64_t slots_per_vreg(const View& view, const Chip& chip) {
  if (view.ranges.size() < 2 || view.space != Space::vmem) return 1;
  const Range& rows = view.ranges[view.ranges.size() - 2];
  const int64_t banks_used = chip.vmem.banks / std::gcd<int64_t>(rows.step, chip.vmem.banks);
  return cdiv(std::min(rows.size, sublanes), banks_used);
}

// With an index in place of the row axis, each row of the tile lies in a vreg of its own.
int64_t pieces_per_vreg(const View& view, const Type& type) {
  const size_t rank = view.ranges.size();
  if (rank < 2 || !view.ranges[rank - 2].squeezed || view.whole.shape[rank - 2] == 1) return 1;
  return std::min(planes_of(type.shape).rows, sublanes * packing(type.dtype));
}

}  // namespace

std::vector<bool> find_fetched_buffers(const Stage& stage) {
  std::vector<bool> is_fetched(stage.buffers.size());
  for (const Instruction& instruction : stage.code) {
    if (info(instruction.opcode).cost != Cost::dma_start) continue;
    const View& destination = std::get<View>(instruction.operands[1]);
    if (destination.space != Space::hbm) is_fetched[destination.index] = true;
  }
  return is_fetched;
}

OpId VmemPorts::after_all(std::span<const OpId> operations) {
  if (operations.empty()) return no_op;
  for (const OpId operation : operations) expansion_.graph.follow(operation, 1);
  return expansion_.add({});
}

OpId VmemPorts::after_accesses(const View& view) {
  std::vector<OpId>& accesses = buffers_[view.index].accesses;
  if (accesses.size() > 1) accesses = {after_all(accesses)};
  return accesses.empty() ? no_op : accesses.front();
}

void VmemPorts::load(const Instruction& instruction) {
  const View& view = std::get<View>(instruction.operands[1]);
  BufferUse& buffer = buffers_[view.index];
  std::vector<std::pair<const Vregs*, Cell>> aligned;
  std::vector<OpId> overlapping;
  for (const Store& store : buffer.stores) {
    if (are_apart(*store.view, view)) continue;
    if (const std::optional<Cell> offset = offset_in(*store.view, view)) {
      aligned.emplace_back(&store.stores, *offset);
    } else {
      overlapping.insert(overlapping.end(), store.stores.cells().begin(), store.stores.cells().end());
    }
  }
  const OpId overlapped = after_all(overlapping);

  const Type type = view.type();
  const int64_t pieces = pieces_per_vreg(view, type);
  const auto slots = static_cast<int32_t>(slots_per_vreg(view, expansion_.chip));
  const int32_t reload = expansion_.chip.vmem.reload_cycles;
  Vregs loaded(type.shape);
  // A column that the kernel stored itself still fills its vregs.
  loaded.is_in_one_lane =
      view.space == Space::vmem && planes_of(view.whole.shape).columns == 1 && is_fetched_[view.index];
  loaded.fill(packing(type.dtype), [&](Cell cell) {
    OpId merged = no_op;
    for (int64_t piece = 0; piece < pieces; ++piece) {
      expansion_.graph.follow(overlapped, reload);
      for (const auto& [stores, offset] : aligned) {
        const Cell stored{cell.plane, cell.row + offset.row, cell.column + offset.column};
        if (stores->contains(stored)) expansion_.graph.follow(stores->at(stored), reload);
      }
      const OpId part = buffer.accesses.emplace_back(expansion_.load(slots));
      merged = piece == 0 ? part : expansion_.alu({merged, part});
    }
    return merged;
  });
  expansion_.write(std::move(loaded));
}

void VmemPorts::store(const Instruction& instruction) {
  const View& view = std::get<View>(instruction.operands.front());
  BufferUse& buffer = buffers_[view.index];
  const Type type = view.type();
  const bool is_masked = instruction.opcode == Opcode::store_masked;
  const Vregs& value = expansion_.read(instruction.operands[1]);
  const Vregs& mask = expansion_.read(instruction.operands.back());
  const int rows = packing(type.dtype);
  const int64_t pieces = pieces_per_vreg(view, type);
  const auto slots = static_cast<int32_t>(pieces * slots_per_vreg(view, expansion_.chip));

  Store made{&view, Vregs(type.shape)};
  made.stores.fill(rows, [&](Cell cell) {
    OpId stored = expansion_.alu({value.at(cell)}, pieces - 1);
    if (is_masked && rows > 1) {
      stored = expansion_.alu({stored, mask.at(cell), expansion_.load()});
    } else if (is_masked) {
      expansion_.graph.read(mask.at(cell));
    }
    expansion_.graph.read(stored);
    return buffer.accesses.emplace_back(expansion_.store(made.stores.place(cell), slots));
  });
  std::erase_if(buffer.stores, [&](const Store& earlier) { return *earlier.view == view; });
  buffer.stores.push_back(std::move(made));
}

}  // namespace tpusim::sim
