#include "sim/timing/schedule.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "isa/operands.hpp"
#include "support/error.hpp"

namespace tpusim::sim {
namespace {

// A tile of a gigabyte. No VMEM could feed it, and scheduling it would take minutes.
constexpr int64_t largest_tile_vregs = 1 << 18;

}  // namespace

Schedule::Schedule(const Chip& chip_figures, const Stage& scheduled, std::span<const Lifetime> lifetimes, Region region)
    : chip(chip_figures),
      stage(scheduled),
      arrays(chip.mxu.count),
      lifetimes_(lifetimes),
      region_(region),
      timing_{region.first, std::vector<InstructionTiming>(region.end - region.first)},
      catching_up_(1.0 / chip.schedule.window) {
  const auto set_rate = [&](Resource resource, double rate) {
    tables_[static_cast<size_t>(resource)] = SlotTable(rate);
  };
  set_rate(Resource::alu, chip.vpu.slots * chip.vpu.slot_efficiency);
  set_rate(Resource::eup, 1 / chip.eup.cycles_per_vreg);
  set_rate(Resource::xlu, chip.xlu.count / chip.xlu.reduce_cycles_per_vreg);
  set_rate(Resource::load, chip.vmem.load_slots);
  set_rate(Resource::store, chip.vmem.store_slots);
  set_rate(Resource::pop, chip.vpu.pop_slots);
  set_rate(Resource::scalar, chip.scalar.slots);
}

void Schedule::begin(int instruction) {
  end_instruction();
  current_ = instruction;
  first_cycle_ = std::numeric_limits<Cycles>::max();
  last_cycle_ = 0;
  scalars_ready_ = 0;
  const auto check_size = [&](TileRegister tile) {
    const Type& type = stage.type_of(tile);
    if (vreg_count(type) <= largest_tile_vregs) return;
    throw Error(ErrorKind::does_not_fit,
                fmt::format("the tile {} is larger than any VMEM; compute it in pieces", to_string(type)));
  };
  const auto await = [&](ScalarRegister scalar) {
    if (const auto found = scalars_.find(scalar.id); found != scalars_.end())
      scalars_ready_ = std::max(scalars_ready_, found->second);
  };
  for_each_read(stage.code[instruction], Overloaded{await, check_size});
  for_result(stage.code[instruction], Overloaded{[](ScalarRegister) {}, check_size});
}

void Schedule::end_instruction() {
  if (current_ < 0) return;
  InstructionTiming& timed = timing_.instructions[current_ - region_.first];
  timed.start = std::min(first_cycle_, last_cycle_);
  timed.end = last_cycle_;
  for_each_read(stage.code[current_], Overloaded{[](ScalarRegister) {},
                                                 [&](TileRegister tile) {
                                                   if (lifetimes_[tile.id].last == current_) tiles_.erase(tile.id);
                                                 }});
}

RegionTiming Schedule::finish() {
  end_instruction();
  const auto work = [&](Resource resource) { return work_[static_cast<size_t>(resource)]; };
  const double vmem_slots = work(Resource::load) * chip.vmem.load_slots + work(Resource::store) * chip.vmem.store_slots;
  timing_.busy = {work(Resource::scalar) + work(Resource::dma),
                  work(Resource::dma),
                  vmem_slots / (chip.vmem.load_slots + chip.vmem.store_slots),
                  work(Resource::alu) * chip.vpu.slot_efficiency,
                  work(Resource::eup),
                  work(Resource::xlu),
                  work(Resource::mxu)};
  for (double& busy : timing_.busy) busy = std::min(busy, static_cast<double>(timing_.length));
  const bool has_vector_work = std::any_of(work_.begin(), work_.begin() + static_cast<int>(Resource::dma),
                                           [](double cycles) { return cycles > 0; });
  ledger_.settle(timing_, has_vector_work ? Cause::latency : Cause::scalar);
  return std::move(timing_);
}

const ReadyTimes& Schedule::read(const Operand& operand) {
  const auto* tile = std::get_if<TileRegister>(&operand);
  if (tile == nullptr) return always_ready_;
  const Type& type = stage.type_of(operand);
  Held& held = tiles_[tile->id];
  if (held.ready.cells() == 0) held.ready = ReadyTimes(type.shape);
  if (std::exchange(held.chain, chain_) != chain_ && is_large(type)) {
    const int rows = packing(type.dtype);
    held.ready.fill(rows, [&](Cell cell) { return load_vreg(held.ready.at(cell, rows) + chip.vmem.reload_cycles); });
  }
  return held.ready;
}

void Schedule::write(ReadyTimes ready) {
  const Instruction& instruction = stage.code[current_];
  const int tile = std::get<TileRegister>(instruction.operands.front()).id;
  const Type& type = stage.tile_types[tile];
  if (last_cycle_ > 0) cover(first_cycle_, ready.latest());
  if (lifetimes_[tile].is_kept && is_large(type)) {
    const int rows = packing(type.dtype);
    ReadyTimes(type.shape).fill(rows, [&](Cell cell) { return store_vreg(ready.at(cell, rows)); });
  }
  if (breaks_chain(instruction.opcode)) ++chain_;
  tiles_[tile] = {std::move(ready), chain_};
}

Cycles Schedule::move_across_lanes(Cycles ready) {
  const Cycles start = issue(Resource::xlu, ready);
  const int64_t slots = std::lround(chip.xlu.cycles_per_vreg / chip.xlu.reduce_cycles_per_vreg);
  SlotTable& table = tables_[static_cast<size_t>(Resource::xlu)];
  for (int64_t slot = 1; slot < slots; ++slot) note(Resource::xlu, table.take(start), table.period());
  return start;
}

Cycles Schedule::load_vreg(Cycles ready) {
  timing_.vmem_read_bytes += vreg_bytes;
  return issue(Resource::load, ready) + 1;
}

Cycles Schedule::store_vreg(Cycles ready) {
  timing_.vmem_write_bytes += vreg_bytes;
  return issue(Resource::store, ready) + 1;
}

Cycles Schedule::issue_scalar(Cycles ready) {
  SlotTable& table = tables_[static_cast<size_t>(Resource::scalar)];
  const Cycles start = table.take(ready);
  note(Resource::scalar, start, table.period());
  return start;
}

Cycles Schedule::hold_scalar_unit(Resource purpose, Cycles ready, Cycles cycles) {
  SlotTable& table = tables_[static_cast<size_t>(Resource::scalar)];
  Cycles end = ready;
  for (int64_t slot = 0; slot < cycles * chip.scalar.slots; ++slot) {
    const Cycles start = table.take(ready);
    note(purpose, start, table.period());
    end = start + 1;
  }
  return end;
}

}  // namespace tpusim::sim
