#include "studies/sweep/criteria.hpp"

#include <nlohmann/json.hpp>
#include <set>

namespace tpusim::sweep {
namespace {

using Form = Figure::Form;

std::function<Json(const Json&)> figure_at(const char* pointer) {
  return [place = Json::json_pointer(pointer)](const Json& report) { return report.at(place); };
}

Json hbm_traffic(const Json& report) {
  return report.at("hbm").at("read_bytes").get<int64_t>() + report.at("hbm").at("write_bytes").get<int64_t>();
}

Json layout_of(const Json& report) {
  const Json& mesh = report.at("mesh");
  return report.at("sharding").get<std::string>() + " " + mesh.at(0).dump() + "x" + mesh.at(1).dump();
}

// These change how a step is run, and not what it computes.
bool is_tuned_in_model(const std::string& key) {
  static const std::set<std::string> keys{
      "sharding", "mesh", "remat", "attention", "page_size", "tiling", "expert_parallel", "loss_chunks", "kernels"};
  return keys.contains(key.substr(0, key.find('.')));
}

}  // namespace

Criteria kernel_criteria() {
  return {.figures = {{"time_us", "time", Form::microseconds, figure_at("/time_us")},
                      {"vmem_bytes", "VMEM", Form::bytes, figure_at("/vmem/used_bytes")},
                      {"cycles", "", Form::number, figure_at("/cycles")},
                      {"hbm_bytes", "HBM traffic", Form::bytes, hbm_traffic},
                      {"share_of_peak", "", Form::share, figure_at("/share_of_peak")},
                      {"mxu_utilization", "MXU", Form::share, figure_at("/utilization/mxu")},
                      {"vpu_utilization", "VPU", Form::share, figure_at("/utilization/vpu")},
                      {"hbm_utilization", "HBM", Form::share, figure_at("/utilization/hbm")},
                      {"bound", "bound", Form::word, figure_at("/bound")}},
          .is_tuned = [](const std::string& key) { return key == "tiling" || key.starts_with("tiling."); },
          .tuned_noun = "tiling"};
}

Criteria model_criteria(Goal goal) {
  const Figure mfu{"mfu", "MFU", Form::share, figure_at("/mfu")};
  Criteria criteria{.figures = {{"step_ms", "step", Form::milliseconds, figure_at("/step_ms")},
                                {"hbm_bytes_per_chip", "HBM", Form::bytes, figure_at("/hbm_bytes_per_chip")},
                                mfu,
                                {"tokens_per_s", "tokens/s", Form::number, figure_at("/tokens_per_s")},
                                {"exposed_ms", "exposed", Form::milliseconds, figure_at("/exposed_ms")},
                                {"layout", "layout", Form::word, layout_of}},
                    .merit = mfu,
                    .is_tuned = is_tuned_in_model,
                    .tuned_noun = "settings"};
  if (goal == Goal::highest_mfu) return criteria;
  criteria.merit = goal == Goal::lowest_price ? Figure{"price_per_million_tokens", "per million tokens", Form::price,
                                                       figure_at("/price_per_million_tokens")}
                                              : Figure{"chip_hours_per_million_tokens", "chip-hours per million tokens",
                                                       Form::price, figure_at("/chip_hours_per_million_tokens")};
  criteria.merit_is_cost = true;
  criteria.figures.push_back(*criteria.merit);
  return criteria;
}

Json group_values(const Json& values, const Criteria& criteria) {
  Json shared = Json::object();
  for (const auto& [key, value] : values.items()) {
    if (!criteria.is_tuned(key)) shared[key] = value;
  }
  return shared;
}

}  // namespace tpusim::sweep
