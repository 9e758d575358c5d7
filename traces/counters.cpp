#include "traces/counters.hpp"

#include <algorithm>
#include <span>

namespace tpusim::traces {
namespace {

constexpr auto dma_wait = static_cast<size_t>(sim::Cause::dma_wait);

template <typename Value, size_t size>
void add_times(std::array<Value, size>& sum, const std::array<Value, size>& each, int64_t times) {
  for (size_t i = 0; i < size; ++i) sum[i] += each[i] * static_cast<Value>(times);
}

void count_products(const Stage& stage, const sim::RegionTiming& region, int64_t runs, Totals& totals) {
  if (region.flops == 0) return;
  for (const Instruction& instruction :
       std::span(stage.code).subspan(region.first_instruction, region.instructions.size())) {
    if (info(instruction.opcode).cost != Cost::product) continue;
    const Shape& result = stage.type_of(instruction.operands[0]).shape;
    const WeightShape weights{stage.type_of(instruction.operands[1]).shape.back(), result.back()};
    totals.product_rows[weights] += element_count(result) / weights.width * runs;
  }
}

}  // namespace

Traffic& Traffic::operator+=(const Traffic& other) {
  read_bytes += other.read_bytes;
  write_bytes += other.write_bytes;
  return *this;
}

Totals& Totals::operator+=(const Totals& other) {
  cycles += other.cycles;
  grid_steps += other.grid_steps;
  flops += other.flops;
  for (const auto& [weights, rows] : other.product_rows) product_rows[weights] += rows;
  add_times(causes, other.causes, 1);
  add_times(busy, other.busy, 1);
  hbm_transfers += other.hbm_transfers;
  hbm.resize(other.hbm.size());
  for (size_t tensor = 0; tensor < hbm.size(); ++tensor) hbm[tensor] += other.hbm[tensor];
  vmem += other.vmem;
  return *this;
}

Totals Counters::total() const {
  Totals sum;
  for (const StageCounters& stage : stages) sum += stage;
  return sum;
}

void CounterListener::stage_began(int stage, Cycles now) {
  const size_t code_size = program_.stages[stage].code.size();
  StageCounters& counters = counters_.stages.emplace_back();
  counters.start = now;
  counters.hbm.resize(program_.tensors.size());
  counters.instructions.resize(code_size);
  regions_.clear();
  waits_.fill(std::vector<Cycles>(code_size));
}

void CounterListener::stage_ended(int index, int last_core, Cycles now) {
  StageCounters& stage = counters_.stages.back();
  stage.cycles = now - stage.start;
  for (const auto& [timing, runs] : regions_) {
    if (timing == nullptr) continue;
    for (const int64_t times : runs) {
      stage.flops += timing->flops * times;
      count_products(program_.stages[index], *timing, times, stage);
      stage.vmem += {timing->vmem_read_bytes * times, timing->vmem_write_bytes * times};
      add_times(stage.busy, timing->busy, times);
    }
    add_times(stage.causes, timing->causes, runs[last_core]);
    for (size_t i = 0; i < timing->instructions.size(); ++i) {
      add_times(stage.instructions[timing->first_instruction + i], timing->instructions[i].causes, runs[last_core]);
    }
  }
  for (size_t i = 0; i < stage.instructions.size(); ++i) {
    stage.instructions[i][dma_wait] += waits_[last_core][i];
    stage.causes[dma_wait] += waits_[last_core][i];
  }
}

void CounterListener::step_began(int /*core*/, std::span<const int32_t> /*indices*/, Cycles /*now*/) {
  ++counters_.stages.back().grid_steps;
}

void CounterListener::region_ran(int core, int region, const sim::RegionTiming& timing, Cycles /*start*/) {
  if (region >= std::ssize(regions_)) regions_.resize(region + 1);
  regions_[region].timing = &timing;
  ++regions_[region].runs[core];
}

void CounterListener::transfer_finished(const sim::Transfer& transfer) {
  StageCounters& stage = counters_.stages.back();
  const bool uses_hbm = transfer.tensor >= 0;
  if (uses_hbm) {
    Traffic& tensor = stage.hbm[transfer.tensor];
    (transfer.is_write ? tensor.write_bytes : tensor.read_bytes) += transfer.bytes;
    ++stage.hbm_transfers;
  }
  if (!transfer.uses_vmem) return;
  if (transfer.is_write || !uses_hbm) stage.vmem.read_bytes += transfer.bytes;
  if (!transfer.is_write) stage.vmem.write_bytes += transfer.bytes;
}

void CounterListener::waited(int core, int instruction, int64_t /*transfer*/, Cycles from, Cycles to) {
  waits_[core][instruction] += to - from;
}

void CounterListener::warned(const Warning& warning) { counters_.warnings.push_back(warning); }

}  // namespace tpusim::traces
