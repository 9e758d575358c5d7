#include "driver/report/report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "driver/report/source_lines.hpp"
#include "driver/report/trust.hpp"
#include "driver/verify/verification_json.hpp"
#include "isa/analysis/footprint.hpp"

namespace tpusim::driver {
namespace {

constexpr std::array<std::string_view, 5> role_names{"input", "output", "in_out", "temporary", "constant"};
constexpr std::array reported_units{Unit::mxu, Unit::vpu, Unit::eup, Unit::xlu, Unit::vmem, Unit::scalar};
constexpr double busy_enough_to_bound = 0.6;

double share(double part, double whole) { return whole > 0 ? part / whole : 0; }

Json causes_json(const sim::CyclesByCause& causes, bool with_zeros) {
  Json object = Json::object();
  for (size_t cause = 0; cause < causes.size(); ++cause) {
    if (with_zeros || causes[cause] != 0) object[sim::cause_names[cause]] = causes[cause];
  }
  return object;
}

traces::Traffic hbm_traffic(const traces::Totals& totals) {
  traces::Traffic sum;
  for (const traces::Traffic& tensor : totals.hbm) sum += tensor;
  return sum;
}

Json utilization_json(const traces::Totals& totals, const Chip& chip) {
  const auto cycles = static_cast<double>(totals.cycles);
  Json object;
  for (const Unit unit : reported_units) {
    const auto index = static_cast<size_t>(unit);
    object[unit_names[index]] = share(totals.busy[index], cycles * chip.cores);
  }
  const traces::Traffic moved = hbm_traffic(totals);
  object["hbm"] = share(static_cast<double>(moved.read_bytes + moved.write_bytes), cycles * chip.hbm_bytes_per_cycle());
  return object;
}

std::string_view bound_of(const traces::Totals& totals, const Json& utilization) {
  const Json& hbm = utilization["hbm"];
  if (hbm >= busy_enough_to_bound && hbm == *std::max_element(utilization.begin(), utilization.end())) return "hbm";
  return sim::cause_names[std::ranges::max_element(totals.causes) - totals.causes.begin()];
}

int64_t least_bytes(const HbmTensor& tensor, const traces::Traffic& moved) {
  const bool must_read = tensor.is_input() || tensor.role == Role::constant;
  const int64_t size = tensor.type.bytes();
  return (must_read ? std::min(size, moved.read_bytes) : 0) +
         (tensor.is_output() ? std::min(size, moved.write_bytes) : 0);
}

Json hbm_json(const Program& program, const traces::Totals& totals, bool with_untouched) {
  Json tensors = Json::object();
  int64_t least = 0;
  for (size_t index = 0; index < totals.hbm.size(); ++index) {
    const HbmTensor& tensor = program.tensors[index];
    const traces::Traffic& moved = totals.hbm[index];
    if (!with_untouched && moved.read_bytes + moved.write_bytes == 0) continue;
    least += least_bytes(tensor, moved);
    tensors[tensor.name] = {{"type", to_string(tensor.type)},   {"role", role_names[static_cast<size_t>(tensor.role)]},
                            {"bytes", tensor.type.bytes()},     {"read_bytes", moved.read_bytes},
                            {"write_bytes", moved.write_bytes}, {"least_bytes", least_bytes(tensor, moved)}};
  }
  const traces::Traffic moved = hbm_traffic(totals);
  return {{"read_bytes", moved.read_bytes},
          {"write_bytes", moved.write_bytes},
          {"least_bytes", least},
          {"transfers", totals.hbm_transfers},
          {"tensors", std::move(tensors)}};
}

Json vmem_json(const Job& job, const Footprint& space, const traces::Traffic& moved) {
  Json buffers = Json::array();
  for (const Allocation& buffer : space.vmem) {
    buffers.push_back({{"name", buffer.name},
                       {"type", to_string(buffer.type)},
                       {"copies", buffer.copies},
                       {"address", buffer.address},
                       {"bytes", buffer.bytes}});
  }
  return {{"declared_bytes", space.declared_bytes},
          {"spill_bytes", space.spill_bytes},
          {"reserved_bytes", space.reserved_bytes},
          {"used_bytes", space.vmem_bytes()},
          {"limit_bytes", vmem_limit_bytes(job)},
          {"capacity_bytes", static_cast<int64_t>(job.chip.figures.vmem.capacity_mib * (1 << 20))},
          {"read_bytes", moved.read_bytes},
          {"write_bytes", moved.write_bytes},
          {"buffers", std::move(buffers)}};
}

// The fields that a stage and the whole run both have.
Json figures_json(const CompiledJob& compiled, const traces::Totals& totals, const Footprint& space,
                  bool is_whole_run) {
  const Chip& chip = compiled.chip();
  const Json utilization = utilization_json(totals, chip);
  const double peak_flops = static_cast<double>(totals.cycles) * chip.peak_flops_per_cycle();
  return {{"cycles", totals.cycles},
          {"time_us", chip.microseconds(totals.cycles)},
          {"grid_steps", totals.grid_steps},
          {"flops", totals.flops},
          {"share_of_peak", share(static_cast<double>(totals.flops), peak_flops)},
          {"bound", bound_of(totals, utilization)},
          {"utilization", utilization},
          {"cycles_by_cause", causes_json(totals.causes, true)},
          {"hbm", hbm_json(compiled.program, totals, is_whole_run)},
          {"vmem", vmem_json(compiled.job, space, totals.vmem)}};
}

Json stage_json(const CompiledJob& compiled, const Stage& stage, const traces::StageCounters& counters,
                const Footprint& space) {
  Json grid = Json::array();
  for (const GridAxis& axis : stage.grid) grid.push_back({{"name", axis.name}, {"extent", axis.extent}});
  Json object{{"name", stage.name}, {"cores", stage.cores}, {"grid", std::move(grid)}, {"start_cycle", counters.start}};
  object.update(figures_json(compiled, counters, space, false));
  return object;
}

// With its settings in the order that the kernel declares them.
Json job_json(const CompiledJob& compiled) {
  Json job = to_json(compiled.job);
  const compiler::Signature& signature = compiled.signature;
  for (const auto& [group, options] : {std::pair("shape", &signature.shape), std::pair("params", &signature.params),
                                       std::pair("tiling", &signature.tiling)}) {
    Json ordered = Json::object();
    for (const compiler::Option& option : *options) {
      if (job[group].contains(option.name)) ordered[option.name] = nullptr;
    }
    ordered.update(job[group]);
    job[group] = std::move(ordered);
  }
  return job;
}

Json chip_json(const ChipDescription& description) {
  const Chip& chip = description.figures;
  return {{"name", chip.name},
          {"modified", !modified_figures(description).empty()},
          {"clock_ghz", chip.clock_ghz},
          {"cores", chip.cores},
          {"peak_flops_per_s", chip.peak_flops_per_cycle() * chip.clock_ghz * 1e9},
          {"peak_hbm_bytes_per_s", chip.hbm.bandwidth_gb_per_s * 1e9},
          {"vpu_slot_efficiency", chip.vpu.slot_efficiency}};
}

Json lines_json(const CompiledJob& compiled, const traces::Counters& counters) {
  Json lines = Json::array();
  for (const LineCycles& line : cycles_by_line(compiled, counters)) {
    lines.push_back({{"file", line.file},
                     {"line", line.line},
                     {"text", line.text},
                     {"cycles", line.cycles},
                     {"cycles_by_cause", causes_json(line.causes, false)}});
  }
  return lines;
}

Json warning_json(const Warning& warning) {
  Json also = Json::array();
  for (const Warning& other : warning.alike) also.push_back({{"file", other.where.file}, {"line", other.where.line}});
  return {{"kind", name(warning.kind)}, {"source", source_of(warning.kind)}, {"file", warning.where.file},
          {"line", warning.where.line}, {"message", warning.message},        {"also", std::move(also)}};
}

}  // namespace

Json make_report(const CompiledJob& compiled, const Result& result) {
  const Program& program = compiled.program;
  Json stages = Json::array();
  Footprint largest;
  for (size_t index = 0; index < program.stages.size(); ++index) {
    const Footprint space = footprint(program.stages[index], compiled.chip());
    stages.push_back(stage_json(compiled, program.stages[index], result.counters.stages.at(index), space));
    if (space.vmem_bytes() > largest.vmem_bytes()) largest = space;
  }

  const traces::Totals total = result.counters.total();
  Json report{{"format", 1},
              {"version", TPUSIM_VERSION},
              {"kernel", program.name},
              {"job", job_json(compiled)},
              {"timing_only", result.timing_only},
              {"chip", chip_json(compiled.job.chip)}};
  report.update(figures_json(compiled, total, largest, true));
  report["useful_flops"] = program.useful_flops.value_or(total.flops);
  report["stages"] = std::move(stages);
  report["lines"] = lines_json(compiled, result.counters);
  report["trust"] = trust_of(compiled);
  report["warnings"] = report["warning_details"] = Json::array();
  for (const Warning& warning : result.counters.warnings) {
    report["warnings"].push_back(warning.text());
    report["warning_details"].push_back(warning_json(warning));
  }
  report["verification"] = result.verification ? to_json(*result.verification) : Json();
  return report;
}

Json report_of(const Job& job, const RunOptions& options) {
  const CompiledJob compiled = compile_job(job);
  return make_report(compiled, run(compiled, options));
}

}  // namespace tpusim::driver
