// VMEM's ports: each load or store slot moves one vreg. A load waits for the region's earlier stores to its place.
#include <numeric>

#include "sim/timing/rules.hpp"
#include "sim/timing/schedule.hpp"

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

void load(Schedule& schedule, const View& view, BufferState& buffer) {
  const Type type = view.type();
  const ReadyTimes* same_place = nullptr;
  Cycles overlapping = -schedule.chip.vmem.reload_cycles;
  for (auto store = buffer.stores.rbegin(); store != buffer.stores.rend() && same_place == nullptr; ++store) {
    if (*store->view == view) {
      same_place = &store->done;
    } else if (!are_apart(*store->view, view)) {
      overlapping = std::max(overlapping, store->done.latest());
    }
  }

  const int rows = packing(type.dtype);
  const int64_t pieces = pieces_per_vreg(view, type);
  const int64_t slots = pieces * slots_per_vreg(view, schedule.chip);
  ReadyTimes loaded(type.shape);
  loaded.fill(rows, [&](Cell cell) {
    const Cycles stored = same_place == nullptr ? overlapping : std::max(overlapping, same_place->at(cell, rows));
    Cycles ready = 0;
    for (int64_t slot = 0; slot < slots; ++slot) ready = schedule.load_vreg(stored + schedule.chip.vmem.reload_cycles);
    return schedule.alu(ready, pieces - 1);
  });
  buffer.last_access = std::max(buffer.last_access, loaded.latest());
  schedule.write(std::move(loaded));
}

void store(Schedule& schedule, const Instruction& instruction, const View& view, BufferState& buffer) {
  const Type type = view.type();
  const ReadyTimes& value = schedule.read(instruction.operands[1]);
  const ReadyTimes& mask = schedule.read(instruction.operands.back());
  const int rows = packing(type.dtype);
  const int64_t pieces = pieces_per_vreg(view, type);
  const int64_t slots = pieces * slots_per_vreg(view, schedule.chip);
  // The port masks whole words only, so packed rows are loaded and merged first.
  const bool merges = instruction.opcode == Opcode::store_masked && rows > 1;
  ReadyTimes done(type.shape);
  done.fill(rows, [&](Cell cell) {
    Cycles ready = schedule.alu(std::max(value.at(cell, rows), mask.at(cell, rows)), pieces - 1);
    if (merges) ready = schedule.alu(std::max(ready, schedule.load_vreg(0)));
    Cycles stored = 0;
    for (int64_t slot = 0; slot < slots; ++slot) stored = schedule.store_vreg(ready);
    return stored;
  });
  buffer.last_access = std::max(buffer.last_access, done.latest());
  std::erase_if(buffer.stores, [&](const StoreRecord& earlier) { return *earlier.view == view; });
  buffer.stores.push_back({&view, std::move(done)});
}

}  // namespace

void vmem_port_rules(Schedule& schedule, const Instruction& instruction) {
  const bool is_load = instruction.opcode == Opcode::load;
  const View& view = std::get<View>(instruction.operands[is_load ? 1 : 0]);
  if (is_load) {
    load(schedule, view, schedule.buffers[view.index]);
  } else {
    store(schedule, instruction, view, schedule.buffers[view.index]);
  }
}

}  // namespace tpusim::sim
