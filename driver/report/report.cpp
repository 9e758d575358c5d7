#include "driver/report/report.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "driver/report/needed_bytes.hpp"
#include "driver/verify/verifier.hpp"
#include "isa/analysis/footprint.hpp"
#include "support/figures.hpp"

namespace tpusim::driver {
namespace {

int64_t least_bytes(const HbmTensor& tensor, const traces::Traffic& moved, const NeededBytes& needed, int chips) {
  const bool must_read = tensor.is_input() || tensor.role == Role::constant;
  const int64_t size = chips * tensor.shard().bytes();
  const int64_t copies = size / tensor.type.bytes();
  const auto known = needed.find(tensor.name);
  return (must_read ? std::min(known == needed.end() ? size : copies * known->second, moved.read_bytes) : 0) +
         (tensor.is_output() ? std::min(size, moved.write_bytes) : 0);
}

HbmFigures hbm_figures(const Program& program, const traces::Totals& totals, const NeededBytes& needed) {
  HbmFigures hbm;
  hbm.transfers = totals.hbm_transfers;
  for (size_t index = 0; index < totals.hbm.size(); ++index) {
    const HbmTensor& tensor = program.tensors[index];
    const traces::Traffic& moved = totals.hbm[index];
    hbm.tensors.push_back({moved, tensor.name, to_string(tensor.type), tensor.role, tensor.type.bytes(),
                           least_bytes(tensor, moved, needed, program.chips()), tensor.in_vmem});
    hbm += moved;
    hbm.least_bytes += hbm.tensors.back().least_bytes;
  }
  return hbm;
}

VmemFigures vmem_figures(const Job& job, const Footprint& space, const traces::Traffic& moved) {
  VmemFigures vmem{moved};
  vmem.declared_bytes = space.declared_bytes;
  vmem.spill_bytes = space.spill_bytes;
  vmem.reserved_bytes = space.reserved_bytes;
  vmem.limit_bytes = vmem_limit_bytes(job);
  vmem.capacity_bytes = static_cast<int64_t>(job.chip.figures.vmem.capacity_mib * (1 << 20));
  for (const Allocation& buffer : space.vmem)
    vmem.buffers.push_back({buffer.name, to_string(buffer.type), buffer.copies, buffer.address, buffer.bytes});
  return vmem;
}

// A row takes as long through an array that its weights leave part empty as through a full one.
double mxu_fill(const traces::Totals& totals, const Chip& chip) {
  double used = 0;
  double occupied = 0;
  for (const auto& [weights, rows] : totals.product_rows) {
    const int64_t padded = round_up(weights.depth, chip.mxu.size) * round_up(weights.width, chip.mxu.size);
    used += static_cast<double>(rows) * static_cast<double>(weights.depth * weights.width);
    occupied += static_cast<double>(rows) * static_cast<double>(padded);
  }
  return occupied > 0 ? used / occupied : 1;
}

Limit bound_of(const Figures& figures) {
  constexpr double busy_enough_to_bound = 0.6;
  const double hbm = figures.utilization.at(Limit::hbm);
  const auto is_busier = [&](const auto& unit) { return unit.second > hbm; };
  if (hbm >= busy_enough_to_bound && std::ranges::none_of(figures.utilization, is_busier)) return Limit::hbm;
  return limit_table[std::ranges::max_element(figures.cycles_by_cause) - figures.cycles_by_cause.begin()].limit;
}

Figures figures_of(const CompiledJob& compiled, const traces::Totals& totals, const Footprint& space,
                   const NeededBytes& needed) {
  const Chip& chip = compiled.chip();
  // Work is summed over the chips, so it is set against the time of them all.
  const auto cycles = static_cast<double>(totals.cycles * compiled.program.chips());
  Figures figures{.cycles = totals.cycles,
                  .time_us = chip.microseconds(totals.cycles),
                  .grid_steps = totals.grid_steps,
                  .flops = totals.flops,
                  .share_of_peak = share_of(totals.flops, cycles * chip.peak_flops_per_cycle()),
                  .mxu_fill = mxu_fill(totals, chip),
                  .cycles_by_cause = totals.causes,
                  .hbm = hbm_figures(compiled.program, totals, needed),
                  .vmem = vmem_figures(compiled.job, space, totals.vmem)};
  for (const LimitInfo& row : limit_table) {
    if (!row.unit) continue;
    figures.utilization[row.limit] = share_of(totals.busy[static_cast<size_t>(*row.unit)], cycles * chip.cores);
  }
  int64_t over_the_bus = 0;
  for (const TensorTraffic& tensor : figures.hbm.tensors)
    over_the_bus += tensor.in_vmem ? 0 : tensor.read_bytes + tensor.write_bytes;
  figures.utilization[Limit::hbm] = share_of(over_the_bus, cycles * chip.hbm_bytes_per_cycle());
  figures.bound = bound_of(figures);
  return figures;
}

StageReport stage_report(const Stage& stage, Cycles start, Figures figures) {
  StageReport report{std::move(figures), stage.name, stage.cores, {}, start};
  for (const GridAxis& axis : stage.grid) report.grid.emplace_back(axis.name, axis.extent);
  std::erase_if(report.hbm.tensors, [](const TensorTraffic& tensor) { return tensor.moved_bytes() == 0; });
  return report;
}

OrderedSettings in_declared_order(Settings settings, std::span<const compiler::Option> declared) {
  OrderedSettings ordered;
  for (const compiler::Option& option : declared) {
    if (const auto setting = settings.extract(option.name)) ordered.emplace_back(option.name, setting.mapped());
  }
  ordered.insert(ordered.end(), settings.begin(), settings.end());
  return ordered;
}

ReportedJob reported_job(const CompiledJob& compiled) {
  const Job& job = compiled.job;
  Json document = to_json(job);
  if (!job.tolerance) document["tolerance"] = nullptr;  // every report has the key
  return {.document = std::make_shared<const Json>(std::move(document)),
          .shape = in_declared_order(job.shape, compiled.signature.shape),
          .params = in_declared_order(job.params, compiled.signature.params),
          .tiling = in_declared_order(job.tiling, compiled.signature.tiling),
          .can_verify = can_verify(job)};
}

}  // namespace

double Report::useful_share_of_peak() const { return share_of_peak * share_of(useful_flops, flops); }

Report make_report(const CompiledJob& compiled, const Result& result) {
  const Program& program = compiled.program;
  const NeededBytes needed = needed_bytes(compiled);
  std::vector<StageReport> stages;
  Footprint largest;
  for (size_t index = 0; index < program.stages.size(); ++index) {
    const Footprint& space = compiled.schedule().footprints[index];
    const traces::StageCounters& counters = result.counters.stages.at(index);
    stages.push_back(
        stage_report(program.stages[index], counters.start, figures_of(compiled, counters, space, needed)));
    if (space.vmem_bytes() > largest.vmem_bytes()) largest = space;
  }

  Report report{figures_of(compiled, result.counters.total(), largest, needed)};
  report.version = TPUSIM_VERSION;
  report.kernel = program.name;
  report.job = reported_job(compiled);
  report.timing_only = result.timing_only;
  report.chip = compiled.job.chip;
  report.useful_flops = program.useful_flops.value_or(report.flops);
  // It is one chip's, unless the kernel worked it out from a whole table that is split.
  if (program.chips() > 1) report.useful_flops = std::min(report.useful_flops * program.chips(), report.flops);
  if (compiled.slice) report.slice = slice_figures(compiled, result.counters, result.cycles);
  report.stages = std::move(stages);
  report.lines = cycles_by_line(compiled, result.counters);
  report.trust = trust_of(compiled);
  for (const Warning& warning : result.counters.warnings) report.warnings.push_back(warning.text());
  report.warning_details = result.counters.warnings;
  report.verification = result.verification;
  return report;
}

Report report_of(const Job& job, const RunOptions& options) {
  const CompiledJob compiled = compile_to_run(job, options.progress);
  return make_report(compiled, run(compiled, options));
}

}  // namespace tpusim::driver
