#include "studies/transformer/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tpusim::transformer {
namespace {

constexpr double us_per_ms = 1e3;
constexpr double us_per_s = 1e6;

// What MFU counts: the products that the mathematics needs, and no recomputation, masked work or padding.
struct Work {
  explicit Work(const ModelJob& job) : tokens(job.batch * job.new_tokens_per_sequence()) {
    const Shard whole(job, {});
    const Architecture& model = job.model;
    const double passes = job.trains() ? 3 : 1;
    double weights = static_cast<double>(model.layers * (whole.layer.elements() - whole.layer.vector_elements));
    weights += static_cast<double>(whole.logits.elements()) /
               (job.mode == Mode::prefill ? static_cast<double>(job.seq_len) : 1);

    const auto context = static_cast<double>(job.context());
    const double unseen = job.mode == Mode::decode ? 0 : context * (context - 1) / 2 / static_cast<double>(job.seq_len);
    weight_flops = passes * 2 * weights;
    attention_flops =
        passes * 4 * static_cast<double>(model.layers * model.q_heads * model.head_dim) * (context - unseen);
    peak_flops_per_s = job.chip.figures.peak_flops_per_cycle() * job.chip.figures.clock_ghz * 1e9;
    chips = job.slice.chips();
  }

  [[nodiscard]] double flops() const { return static_cast<double>(tokens) * (weight_flops + attention_flops); }
  [[nodiscard]] double mfu(const Schedule& schedule) const {
    return flops() / (static_cast<double>(chips) * peak_flops_per_s * schedule.microseconds() / us_per_s);
  }

  int64_t tokens;
  double weight_flops = 0;  // these two are for each token
  double attention_flops = 0;
  double peak_flops_per_s = 0;  // of one chip
  int64_t chips = 0;
};

Json mesh_json(const Mesh& mesh) { return {mesh.data, mesh.model}; }

Json axes_json(const std::vector<sim::Axis>& axes) {
  Json list = Json::array();
  for (const sim::Axis& axis : axes) {
    if (axis.length > 1) list.push_back({{"length", axis.length}, {"wraps", axis.wraps}});
  }
  return list;
}

Json model_json(const ModelJob& job) {
  const Architecture& model = job.model;
  return {{"type", model.type},         {"parameters", parameter_count(job)}, {"layers", model.layers},
          {"width", model.width},       {"q_heads", model.q_heads},           {"kv_heads", model.kv_heads},
          {"head_dim", model.head_dim}, {"mlp_width", model.mlp_width},       {"vocab", model.vocab}};
}

template <typename Entry>
std::vector<const Entry*> longest_first(const std::vector<Entry>& entries) {
  std::vector<const Entry*> order;
  order.reserve(entries.size());
  for (const Entry& entry : entries) order.push_back(&entry);
  std::ranges::stable_sort(order, std::greater(), &Entry::microseconds);
  return order;
}

Json kernels_json(const Schedule& schedule, const Chip& chip) {
  Json list = Json::array();
  for (const KernelEntry* entry : longest_first(schedule.kernels)) {
    const TimedKernel& each = entry->each;
    const double cycles = each.microseconds * 1e3 * chip.clock_ghz;
    list.push_back({{"name", entry->name},
                    {"pass", entry->pass},
                    {"kernel", each.job.kernel},
                    {"count", entry->count},
                    {"each_us", each.microseconds},
                    {"ms", entry->microseconds() / us_per_ms},
                    {"share_of_peak", static_cast<double>(each.flops) / cycles / chip.peak_flops_per_cycle()},
                    {"hbm_utilization", static_cast<double>(each.hbm_bytes) / cycles / chip.hbm_bytes_per_cycle()},
                    {"stages", entry->stages},
                    {"job", driver::to_json(each.job)}});
  }
  return list;
}

Json collectives_json(const Schedule& schedule) {
  Json list = Json::array();
  for (const CollectiveEntry* entry : longest_first(schedule.collectives)) {
    list.push_back({{"name", entry->name},
                    {"collective", name(entry->collective)},
                    {"axis", entry->axis},
                    {"bytes", entry->bytes},
                    {"count", entry->count},
                    {"each_us", entry->each_microseconds},
                    {"ms", entry->microseconds() / us_per_ms},
                    {"exposed_ms", entry->exposed_microseconds / us_per_ms},
                    {"hidden_ms", entry->hidden_microseconds / us_per_ms}});
  }
  return list;
}

Json ranking_json(const std::vector<Estimate>& estimates, const Work& work) {
  Json list = Json::array();
  for (const Estimate& one : estimates) {
    list.push_back({{"sharding", name(one.layout.sharding)},
                    {"mesh", mesh_json(one.layout.mesh)},
                    {"status", one.fits ? "ok" : "does_not_fit"},
                    {"step_ms", one.fits ? Json(one.schedule.microseconds() / us_per_ms) : Json()},
                    {"mfu", one.fits ? Json(work.mfu(one.schedule)) : Json()},
                    {"hbm_bytes_per_chip", one.memory.total()}});
  }
  return list;
}

std::vector<std::string> warnings_of(const ModelJob& job, const Schedule& schedule) {
  std::vector<std::string> warnings;
  if (job.config->contains("quantization_config"))
    warnings.emplace_back("the config's quantization is left out; weights and the cache are bf16");
  for (const auto& tiling : job.tilings) {
    const auto is_tiled = [&](const KernelEntry& entry) { return entry.each.job.kernel == tiling.first; };
    if (std::ranges::none_of(schedule.kernels, is_tiled))
      warnings.push_back(
          fmt::format("tiling.{} has no effect, since this step does not run that kernel", tiling.first));
  }
  return warnings;
}

}  // namespace

Json make_report(const ModelJob& job, const std::vector<Estimate>& estimates) {
  const Estimate& best = estimates.front();
  const Schedule& schedule = best.schedule;
  const Work work(job);
  Json hbm{{"capacity_bytes", hbm_capacity(job)}};
  for (const auto& [part, bytes] : best.memory.parts()) hbm[fmt::format("{}_bytes", part)] = bytes;
  double hidden = 0;
  for (const CollectiveEntry& entry : schedule.collectives) hidden += entry.hidden_microseconds;

  return {{"format", 1},
          {"version", TPUSIM_VERSION},
          {"job", to_json(job)},
          {"model", model_json(job)},
          {"slice",
           {{"name", job.slice.name},
            {"chip", job.slice.generation},
            {"modified", !driver::modified_figures(job.chip).empty()},
            {"chips", work.chips},
            {"peak_flops_per_s", work.peak_flops_per_s},
            {"topology", axes_json(topology_of(job.slice, job.chip.figures))}}},
          {"sharding", name(best.layout.sharding)},
          {"mesh", mesh_json(best.layout.mesh)},
          {"placement", {{"data", axes_json(best.placement.data)}, {"model", axes_json(best.placement.model)}}},
          {"step_ms", schedule.microseconds() / us_per_ms},
          {"compute_ms", schedule.compute_microseconds() / us_per_ms},
          {"exposed_ms", schedule.exposed_microseconds() / us_per_ms},
          {"hidden_ms", hidden / us_per_ms},
          {"mfu", work.mfu(schedule)},
          {"model_flops", work.flops()},
          {"flops_per_token", {{"weights", work.weight_flops}, {"attention", work.attention_flops}}},
          {"tokens", work.tokens},
          {"tokens_per_s", static_cast<double>(work.tokens) * us_per_s / schedule.microseconds()},
          {"kv_cache_bytes", best.memory.cache * work.chips},
          {"hbm_bytes_per_chip", best.memory.total()},
          {"hbm", hbm},
          {"kernels", kernels_json(schedule, job.chip.figures)},
          {"collectives", collectives_json(schedule)},
          {"ranking", ranking_json(estimates, work)},
          {"warnings", warnings_of(job, schedule)}};
}

}  // namespace tpusim::transformer
