// Reads a report back. A key that was added after the first release may be missing.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "driver/report/causes_json.hpp"
#include "driver/report/report_json.hpp"
#include "driver/verify/verification_json.hpp"
#include "support/error.hpp"
#include "support/within.hpp"

namespace tpusim::driver {
namespace {

[[noreturn]] void refuse_damaged(std::string_view problem) {
  refuse("this is not a whole report; save it again with `tpusim run --json` ({})", problem);
}

// Unlike items(), it throws if the value is no object.
const Json::object_t& entries_of(const Json& object) { return object.get_ref<const Json::object_t&>(); }

traces::Traffic read_traffic(const Json& object) { return {object.at("read_bytes"), object.at("write_bytes")}; }

Role read_role(const std::string& name) {
  const auto* const found = std::ranges::find(role_names, name);
  if (found == role_names.end()) refuse_damaged("no tensor has the role " + name);
  return static_cast<Role>(found - role_names.begin());
}

Limit read_limit(const std::string& key) {
  const auto* const found = std::ranges::find(limit_table, key, &LimitInfo::key);
  if (found == limit_table.end()) refuse_damaged("no run is bound by " + key);
  return found->limit;
}

HbmFigures read_hbm(const Json& object) {
  HbmFigures hbm{read_traffic(object), object.at("least_bytes"), object.at("transfers")};
  for (const auto& [name, tensor] : entries_of(object.at("tensors"))) {
    hbm.tensors.push_back({read_traffic(tensor), name, tensor.at("type"), read_role(tensor.at("role")),
                           tensor.at("bytes"), tensor.at("least_bytes"), tensor.value("in_vmem", false)});
  }
  return hbm;
}

VmemFigures read_vmem(const Json& object) {
  VmemFigures vmem{read_traffic(object),        object.at("declared_bytes"), object.at("spill_bytes"),
                   object.at("reserved_bytes"), object.at("limit_bytes"),    object.at("capacity_bytes")};
  for (const Json& buffer : object.at("buffers")) {
    vmem.buffers.push_back(
        {buffer.at("name"), buffer.at("type"), buffer.at("copies"), buffer.at("address"), buffer.at("bytes")});
  }
  return vmem;
}

Figures read_figures(const Json& object) {
  Figures figures{.cycles = object.at("cycles"),
                  .time_us = object.at("time_us"),
                  .grid_steps = object.at("grid_steps"),
                  .flops = object.at("flops"),
                  .share_of_peak = object.at("share_of_peak"),
                  .mxu_fill = object.value("mxu_fill", 1.0),
                  .bound = read_limit(object.at("bound")),
                  .cycles_by_cause = read_causes(object.at("cycles_by_cause")),
                  .hbm = read_hbm(object.at("hbm")),
                  .vmem = read_vmem(object.at("vmem"))};
  for (const LimitInfo& row : limit_table) {
    if (row.unit || row.limit == Limit::hbm) figures.utilization[row.limit] = object.at("utilization").at(row.key);
  }
  return figures;
}

StageReport read_stage(const Json& object) {
  StageReport stage{read_figures(object), object.at("name"), object.at("cores"), {}, object.at("start_cycle")};
  for (const Json& axis : object.at("grid")) stage.grid.emplace_back(axis.at("name"), axis.at("extent"));
  return stage;
}

ReportedJob read_reported_job(const Json& object) {
  ReportedJob job{.document = std::make_shared<const Json>(object),
                  .can_verify = object.contains("reference") || object.contains("expected")};
  for (const SettingGroup& group : setting_groups) {
    for (const auto& [key, value] : entries_of(object.at(group.name)))
      (job.*group.settings).emplace_back(key, as_setting(value, fmt::format("job.{}.{}", group.name, key)));
  }
  return job;
}

Trust read_trust(const Json& object) {
  if (object.at("measured") != true) return {.text = object.at("text")};
  return {object.at("rows"), object.at("median_error"), object.at("p90_error"), object.at("text")};
}

Report read_whole(const Json& document) {
  Report report{read_figures(document)};
  report.version = document.at("version");
  report.kernel = document.at("kernel");
  report.job = read_reported_job(document.at("job"));
  report.timing_only = document.at("timing_only");
  if (!document.at("chip").is_object()) refuse_damaged("its chip is no object");
  report.chip = read_chip(document.at("job").at("chip"), ".");
  report.useful_flops = document.at("useful_flops");
  for (const Json& stage : document.at("stages").get_ref<const Json::array_t&>())
    report.stages.push_back(read_stage(stage));
  for (const Json& line : document.at("lines")) {
    report.lines.push_back({line.at("file"), line.at("line"), line.at("text"), line.at("cycles"),
                            read_causes(line.at("cycles_by_cause"))});
  }
  if (document.contains("slice")) report.slice = read_slice_figures(document["slice"]);
  report.trust = read_trust(document.at("trust"));
  report.warnings = document.at("warnings");
  if (const Json& verification = document.at("verification"); !verification.is_null())
    report.verification = read_verification(verification);
  return report;
}

}  // namespace

Report read_report(const Json& document, const std::string& name) {
  check_format(as_object(document, name).value("format", Json()), name + ": format");
  return within(name, [&] {
    try {
      return read_whole(document);
    } catch (const Json::exception& error) {
      refuse_damaged(error.what());
    }
  });
}

}  // namespace tpusim::driver
