#include "traces/counters.hpp"

#include <algorithm>
#include <span>

namespace tpusim::traces {
namespace {

constexpr auto dma_wait = static_cast<size_t>(sim::Cause::dma_wait);
constexpr auto chip_wait = static_cast<size_t>(sim::Cause::chip_wait);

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

Totals& Totals::operator+=(const Totals& other) {
  cycles += other.cycles;
  grid_steps += other.grid_steps;
  repeated_steps += other.repeated_steps;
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
  stage_ = &program_.stages[stage];
  StageCounters& counters = counters_.stages.emplace_back();
  counters.start = now;
  counters.hbm.resize(program_.tensors.size());
  counters.instructions.resize(stage_->code.size());
  cores_.assign(sim::core_number(program_.chips(), 0), {});
}

void CounterListener::counted(int core, const sim::Tally& tally, std::span<const sim::RegionTiming> timings) {
  cores_[core] = tally;
  timings_ = timings;
}

sim::CyclesByCause CounterListener::count_core(int core) {
  const sim::Tally& tally = cores_[core];
  StageCounters& stage = counters_.stages.back();
  ChipCounters& chip = counters_.chips[sim::chip_of(core)];
  stage.grid_steps += tally.steps;
  stage.repeated_steps += tally.repeated_steps;
  stage.hbm_transfers += tally.hbm_transfers;
  stage.vmem += tally.vmem;
  for (size_t tensor = 0; tensor < tally.hbm.size(); ++tensor) {
    stage.hbm[tensor] += tally.hbm[tensor];
    chip.hbm += tally.hbm[tensor];
  }
  sim::CyclesByCause causes{};
  for (size_t region = 0; region < tally.region_runs.size(); ++region) {
    const int64_t runs = tally.region_runs[region];
    if (runs == 0) continue;
    const sim::RegionTiming& timing = timings_[region];
    stage.flops += timing.flops * runs;
    chip.flops += timing.flops * runs;
    count_products(*stage_, timing, runs, stage);
    stage.vmem += {timing.vmem_read_bytes * runs, timing.vmem_write_bytes * runs};
    add_times(stage.busy, timing.busy, runs);
    add_times(causes, timing.causes, runs);
  }
  for (const sim::Tally::Waits& waits : tally.waits) {
    causes[dma_wait] += waits.for_dmas;
    causes[chip_wait] += waits.for_chips;
  }
  return causes;
}

void CounterListener::charge_instructions(const sim::Tally& tally) {
  std::vector<sim::CyclesByCause>& instructions = counters_.stages.back().instructions;
  for (size_t region = 0; region < tally.region_runs.size(); ++region) {
    const sim::RegionTiming& timing = timings_[region];
    for (size_t i = 0; i < timing.instructions.size(); ++i)
      add_times(instructions[timing.first_instruction + i], timing.instructions[i].causes, tally.region_runs[region]);
  }
  for (size_t i = 0; i < tally.waits.size(); ++i) {
    instructions[i][dma_wait] += tally.waits[i].for_dmas;
    instructions[i][chip_wait] += tally.waits[i].for_chips;
  }
}

void CounterListener::stage_ended(int /*index*/, int last_core, Cycles now) {
  StageCounters& stage = counters_.stages.back();
  stage.cycles = now - stage.start;
  for (int chip = 0; chip < program_.chips(); ++chip) {
    std::array<sim::CyclesByCause, max_cores> cores{};
    for (int core = 0; core < max_cores; ++core) cores[core] = count_core(sim::core_number(chip, core));
    add_times(counters_.chips[chip].causes, std::ranges::max(cores, {}, sim::total_cycles), 1);
    if (chip == sim::chip_of(last_core)) stage.causes = cores[sim::within_chip(last_core)];
  }
  charge_instructions(cores_[last_core]);
}

void CounterListener::link_used(const sim::Send& send, const sim::LinkUse& use) {
  LinkCounters& link = counters_.links[{use.from_chip, use.to_chip}];
  link.bytes += send.bytes;
  link.busy += use.end - use.start;
}

void CounterListener::send_finished(const sim::Send& send) {
  const auto bytes_in_vmem = [&](size_t end) {
    return std::get<View>(stage_->code[send.instruction].operands[end]).space == Space::vmem ? send.bytes : 0;
  };
  counters_.stages.back().vmem += {bytes_in_vmem(0), bytes_in_vmem(1)};
  if (sim::chip_of(send.core) == sim::chip_of(send.target_core)) return;
  counters_.chips[sim::chip_of(send.core)].sent_bytes += send.bytes;
  counters_.chips[sim::chip_of(send.target_core)].received_bytes += send.bytes;
}

void CounterListener::warned(const Warning& warning) { counters_.warnings.push_back(warning); }

}  // namespace tpusim::traces
