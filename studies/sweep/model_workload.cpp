#include "studies/sweep/model_workload.hpp"

#include "studies/sweep/axes.hpp"
#include "studies/sweep/store.hpp"
#include "studies/transformer/capacity.hpp"
#include "studies/transformer/kernel_job.hpp"
#include "studies/transformer/report_json.hpp"

namespace tpusim::sweep {
namespace {

Prepared prepare_model(const transformer::ModelJob& job) {
  transformer::check_hbm_capacity(job);
  const Json resolved = to_json(job);
  return {.identity = digest(one_line(resolved)), .files = own_kernel_files(job), .job = PackedJson(resolved)};
}

Goal goal_of(const transformer::ModelFile& file, const std::vector<Json>& combinations) {
  Goal goal = Goal::highest_mfu;
  bool all_have_prices = true;
  for (const Json& values : combinations) {
    const auto has = [&](const std::string& key) {
      const auto is_part = [&](const auto& entry) { return entry.key().starts_with(key + "."); };
      return !values.value(key, file.keys->value(key, Json())).is_null() ||
             std::any_of(values.items().begin(), values.items().end(), is_part);
    };
    if (has("max_step_ms") || has("chip_hour_price")) goal = Goal::fewest_chip_hours;
    all_have_prices = all_have_prices && has("chip_hour_price");
  }
  return all_have_prices ? Goal::lowest_price : goal;
}

}  // namespace

transformer::ModelFile model_at(transformer::ModelFile file, const Json& values) {
  for (const std::string& key : keys_in_order(values)) set_key(file, key, values[key]);
  return file;
}

Workload model_workload(const transformer::ModelFile& file, const std::vector<Json>& combinations) {
  return {
      .criteria = model_criteria(goal_of(file, combinations)),
      .prepare = [&file](const Json& values) { return prepare_model(read_model_job(model_at(file, values))); },
      .time = [&file](const Point& point) { return to_json(report_of(read_model_job(model_at(file, point.values)))); }};
}

}  // namespace tpusim::sweep
