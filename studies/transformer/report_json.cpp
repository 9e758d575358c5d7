#include "studies/transformer/report_json.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "driver/report/chip_changes.hpp"
#include "driver/report/report_json.hpp"
#include "studies/transformer/shard.hpp"
#include "support/json_list.hpp"

namespace tpusim::transformer {
namespace {

constexpr double us_per_ms = 1e3;

Json mesh_json(const Mesh& mesh) { return {mesh.data, mesh.model}; }

Json axes_json(const std::vector<sim::Axis>& axes) {
  return json_list(linked_axes(axes), [](const sim::Axis& axis) -> Json {
    return {{"length", axis.length}, {"wraps", axis.wraps}};
  });
}

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json model_json(const ModelJob& job) {
  const Architecture& model = job.model;
  const ParameterCounts parameters = count_parameters(job);
  const auto kind_json = [](const LayerKind& kind) -> Json {
    return {{"layers", kind.count}, {"window", or_null(kind.window)}, {"has_experts", kind.has_experts}};
  };
  Json experts;
  if (const auto& all = model.experts)
    experts = {
        {"count", all->count}, {"chosen", all->chosen}, {"width", all->width}, {"shared_width", all->shared_width}};
  return {
      {"type", model.type},         {"parameters", parameters.all}, {"active_parameters", parameters.active},
      {"layers", model.layers},     {"width", model.width},         {"q_heads", model.q_heads},
      {"kv_heads", model.kv_heads}, {"head_dim", model.head_dim},   {"mlp_width", model.mlp_width},
      {"vocab", model.vocab},       {"experts", experts},           {"layer_kinds", json_list(model.kinds, kind_json)}};
}

Json slice_json(const ModelReport& report) {
  const ModelJob& job = report.job;
  return {{"name", job.slice.name},
          {"chip", job.slice.generation},
          {"modified", !driver::modified_figures(job.chip).empty()},
          {"overrides", driver::overrides_json(job.chip)},
          {"chips", job.slice.chips()},
          {"peak_flops_per_s", report.peak_flops_per_s},
          {"topology", axes_json(report.topology)}};
}

Json memory_json(const ModelReport& report) {
  Json hbm{{"capacity_bytes", hbm_capacity(report.job)}, {"usable_bytes", usable_hbm(report.job)}};
  for (const auto& [part, bytes] : report.best().memory.parts()) hbm[fmt::format("{}_bytes", part)] = bytes;
  return hbm;
}

Json kernel_json(const KernelReport& entry) {
  return {{"name", entry.name},
          {"pass", entry.pass},
          {"kernel", entry.each.job.kernel},
          {"count", entry.count},
          {"each_us", entry.each.microseconds},
          {"ms", entry.microseconds() / us_per_ms},
          {"share_of_peak", entry.share_of_peak},
          {"hbm_utilization", entry.hbm_utilization},
          {"stages", entry.each.stages},
          {"job", driver::to_json(entry.each.job)}};
}

Json collective_json(const CollectiveEntry& entry) {
  return {{"name", entry.name},
          {"collective", entry.collective},
          {"axis", entry.axis},
          {"bytes", entry.bytes},
          {"count", entry.count},
          {"each_us", entry.each_microseconds},
          {"ms", entry.microseconds() / us_per_ms},
          {"exposed_ms", entry.exposed_microseconds / us_per_ms},
          {"hidden_ms", entry.hidden_microseconds / us_per_ms}};
}

Json ranking_json(const ModelReport& report) {
  return json_list(report.ranking, [&](const Estimate& one) -> Json {
    return {{"sharding", name(one.layout.sharding)},
            {"mesh", mesh_json(one.layout.mesh)},
            {"status", one.fits ? "ok" : "does_not_fit"},
            {"step_ms", one.fits ? Json(one.schedule.microseconds() / us_per_ms) : Json()},
            {"mfu", one.fits ? Json(report.mfu(one)) : Json()},
            {"hbm_bytes_per_chip", one.memory.total()}};
  });
}

}  // namespace

Json to_json(const ModelReport& report) {
  const Estimate& best = report.best();
  const Schedule& schedule = best.schedule;
  const ModelWork& work = report.work;
  return {{"format", 1},
          {"kind", "model"},
          {"version", TPUSIM_VERSION},
          {"headline", report.headline()},
          {"notes", to_json(report.notes())},
          {"job", to_json(report.job)},
          {"model", model_json(report.job)},
          {"slice", slice_json(report)},
          {"sharding", name(best.layout.sharding)},
          {"mesh", mesh_json(best.layout.mesh)},
          {"expert_parallel", report.job.expert_parallel},
          {"loss_chunks", best.layout.loss_chunks},
          {"placement",
           {{"data", axes_json(best.placement.data)},
            {"model", axes_json(best.placement.model)},
            {"expert", axes_json(best.placement.expert)}}},
          {"step_ms", schedule.microseconds() / us_per_ms},
          {"compute_ms", schedule.compute_microseconds() / us_per_ms},
          {"exposed_ms", schedule.exposed_microseconds() / us_per_ms},
          {"hidden_ms", schedule.hidden_microseconds() / us_per_ms},
          {"mfu", report.mfu(best)},
          {"model_flops", work.flops()},
          {"flops_per_token", {{"weights", work.weight_flops}, {"attention", work.attention_flops}}},
          {"tokens", work.tokens},
          {"tokens_per_s", report.tokens_per_s()},
          {"chip_hours_per_million_tokens", report.chip_hours_per_million_tokens()},
          {"price_per_million_tokens", or_null(report.price_per_million_tokens())},
          {"fast_enough", or_null(report.is_fast_enough())},
          {"kv_cache_bytes", report.kv_cache_bytes()},
          {"hbm_bytes_per_chip", best.memory.total()},
          {"host_bytes_per_chip", best.memory.on_host},
          {"hbm", memory_json(report)},
          {"kernels", json_list(report.kernels, kernel_json)},
          {"collectives", json_list(report.collectives, collective_json)},
          {"ranking", ranking_json(report)},
          {"warnings", json_list(report.warnings, [](const Warning& each) { return each.text(); })},
          {"warning_details", json_list(report.warnings, [](const Warning& each) { return driver::to_json(each); })}};
}

}  // namespace tpusim::transformer
