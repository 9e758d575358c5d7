#include "driver/report/report_json.hpp"

#include <nlohmann/json.hpp>

#include "driver/report/causes_json.hpp"
#include "driver/report/chip_changes.hpp"
#include "driver/report/headroom.hpp"
#include "driver/report/verdict.hpp"
#include "driver/verify/verification_json.hpp"
#include "support/json_list.hpp"

namespace tpusim::driver {
namespace {

Json hbm_json(const HbmFigures& hbm) {
  Json tensors = Json::object();
  for (const TensorTraffic& tensor : hbm.tensors) {
    tensors[tensor.name] = {{"type", tensor.type},
                            {"role", role_names.at(static_cast<size_t>(tensor.role))},
                            {"bytes", tensor.bytes},
                            {"read_bytes", tensor.read_bytes},
                            {"write_bytes", tensor.write_bytes},
                            {"least_bytes", tensor.least_bytes}};
    if (tensor.in_vmem) tensors[tensor.name]["in_vmem"] = true;
  }
  return {{"read_bytes", hbm.read_bytes},
          {"write_bytes", hbm.write_bytes},
          {"least_bytes", hbm.least_bytes},
          {"transfers", hbm.transfers},
          {"tensors", std::move(tensors)}};
}

Json vmem_json(const VmemFigures& vmem) {
  Json buffers = Json::array();
  for (const VmemBuffer& buffer : vmem.buffers) {
    buffers.push_back({{"name", buffer.name},
                       {"type", buffer.type},
                       {"copies", buffer.copies},
                       {"address", buffer.address},
                       {"bytes", buffer.bytes}});
  }
  return {{"declared_bytes", vmem.declared_bytes}, {"spill_bytes", vmem.spill_bytes},
          {"reserved_bytes", vmem.reserved_bytes}, {"used_bytes", vmem.used_bytes()},
          {"limit_bytes", vmem.limit_bytes},       {"capacity_bytes", vmem.capacity_bytes},
          {"read_bytes", vmem.read_bytes},         {"write_bytes", vmem.write_bytes},
          {"buffers", std::move(buffers)}};
}

Json figures_json(const Figures& figures) {
  Json utilization;
  for (const auto& [unit, share] : figures.utilization) utilization[info(unit).key] = share;
  return {{"cycles", figures.cycles},
          {"time_us", figures.time_us},
          {"grid_steps", figures.grid_steps},
          {"flops", figures.flops},
          {"share_of_peak", figures.share_of_peak},
          {"mxu_fill", figures.mxu_fill},
          {"bound", info(figures.bound).key},
          {"utilization", std::move(utilization)},
          {"cycles_by_cause", causes_json(figures.cycles_by_cause, true)},
          {"hbm", hbm_json(figures.hbm)},
          {"vmem", vmem_json(figures.vmem)}};
}

Json stage_json(const StageReport& stage) {
  Json grid = Json::array();
  for (const auto& [name, extent] : stage.grid) grid.push_back({{"name", name}, {"extent", extent}});
  Json object{
      {"name", stage.name}, {"cores", stage.cores}, {"grid", std::move(grid)}, {"start_cycle", stage.start_cycle}};
  object.update(figures_json(stage));
  return object;
}

Json job_json(const ReportedJob& job) {
  Json object = *job.document;
  for (const SettingGroup& group : setting_groups) {
    Json& ordered = object[group.name] = Json::object();
    for (const auto& [key, value] : job.*group.settings) ordered[key] = to_json(value);
  }
  return object;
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

Json line_json(const LineCycles& line) {
  return {{"file", line.file},
          {"line", line.line},
          {"text", line.text},
          {"cycles", line.cycles},
          {"cycles_by_cause", causes_json(line.causes, false)}};
}

Json trust_json(const Trust& trust) {
  return {{"measured", trust.is_measured()},
          {"rows", trust.rows},
          {"median_error", trust.is_measured() ? Json(trust.median_error) : Json()},
          {"p90_error", trust.is_measured() ? Json(trust.p90_error) : Json()},
          {"text", trust.text}};
}

Json verdict_json(const Verdict& verdict) {
  return {{"headline", verdict.headline}, {"evidence", verdict.evidence}, {"remedy", verdict.remedy}};
}

Json headroom_json(const Headroom& headroom) {
  return {{"cause", info(headroom.cause).key},
          {"time_us", headroom.time_us},
          {"gain", headroom.gain},
          {"text", headroom.text},
          {"change", headroom.change}};
}

// Adds the words that follow from the figures. A key that the document has already stays as it is.
void add_words(Json& document, const Report& report) {
  Json labels;
  for (const LimitInfo& limit : limit_table) labels[limit.key] = limit.label;
  document.emplace("kind", "report");
  document.emplace("useful_share_of_peak", report.useful_share_of_peak());
  document.emplace("headline", headline_of(report));
  document.emplace("verdict", verdict_json(verdict_on(report)));
  document.emplace("headroom", json_list(headroom_of(report), headroom_json));
  document.emplace("notes", to_json(notes_on(report)));
  document.emplace("labels", std::move(labels));
  document["chip"].emplace("label", label_of(report.chip));
  document["chip"].emplace("overrides", overrides_json(report.chip));
  for (size_t stage = 0; stage < report.stages.size(); ++stage)
    document["stages"][stage].emplace("verdict", verdict_json(verdict_on(report.stages[stage])));
}

}  // namespace

Json to_json(const Warning& warning) {
  Json also = Json::array();
  for (const Warning& other : warning.alike) also.push_back({{"file", other.where.file}, {"line", other.where.line}});
  return {{"kind", name(warning.kind)}, {"source", source_of(warning.kind)}, {"file", warning.where.file},
          {"line", warning.where.line}, {"message", warning.message},        {"also", std::move(also)}};
}

Json to_json(const Report& report) {
  Json document{{"format", 1},
                {"kind", "report"},
                {"version", report.version},
                {"kernel", report.kernel},
                {"job", job_json(report.job)},
                {"timing_only", report.timing_only},
                {"chip", chip_json(report.chip)}};
  document.update(figures_json(report));
  document["useful_flops"] = report.useful_flops;
  if (report.slice) document["slice"] = to_json(*report.slice);
  document["stages"] = json_list(report.stages, stage_json);
  document["lines"] = json_list(report.lines, line_json);
  document["trust"] = trust_json(report.trust);
  document["warnings"] = report.warnings;
  document["warning_details"] = json_list(report.warning_details, [](const Warning& each) { return to_json(each); });
  document["verification"] = report.verification ? to_json(*report.verification) : Json();
  add_words(document, report);
  return document;
}

Json with_words(Json document, const std::string& name) {
  add_words(document, read_report(document, name));
  return document;
}

}  // namespace tpusim::driver
