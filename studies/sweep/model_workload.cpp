#include "studies/sweep/model_workload.hpp"

#include "studies/sweep/axes.hpp"
#include "studies/sweep/store.hpp"
#include "studies/transformer/report_json.hpp"

namespace tpusim::sweep {
namespace {

Prepared prepare_model(const transformer::ModelJob& job) {
  transformer::check_hbm_capacity(job);
  const Json resolved = to_json(job);
  return {.identity = digest(one_line(resolved)), .job = PackedJson(resolved)};
}

}  // namespace

transformer::ModelFile model_at(transformer::ModelFile file, const Json& values) {
  for (const std::string& key : keys_in_order(values)) set_key(file, key, values[key]);
  return file;
}

Workload model_workload(const transformer::ModelFile& file) {
  return {
      .criteria = model_criteria(),
      .prepare = [&file](const Json& values) { return prepare_model(read_model_job(model_at(file, values))); },
      .time = [&file](const Point& point) { return to_json(report_of(read_model_job(model_at(file, point.values)))); }};
}

}  // namespace tpusim::sweep
