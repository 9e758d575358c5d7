#include "studies/sweep/model_subject.hpp"

#include <set>

#include "studies/sweep/axes.hpp"
#include "studies/sweep/store.hpp"
#include "studies/transformer/report.hpp"

namespace tpusim::sweep {
namespace {

Outline outline_of(const transformer::ModelJob& job) {
  transformer::check_hbm_capacity(job);
  const Json resolved = to_json(job);
  return {.identity = digest(write_json(resolved)), .job = resolved};
}

// These change how a step is run, and not what it computes.
bool is_tuned(const std::string& key) {
  static const std::set<std::string> keys{"sharding", "mesh", "remat", "attention", "page_size", "tiling"};
  return keys.contains(key.substr(0, key.find('.')));
}

Json layout_of(const Json& report) {
  const Json& mesh = report.at("mesh");
  return report.at("sharding").get<std::string>() + " " + mesh.at(0).dump() + "x" + mesh.at(1).dump();
}

}  // namespace

transformer::ModelFile model_at(transformer::ModelFile file, const Json& values) {
  for (const std::string& key : keys_in_order(values)) set_key(file, key, values[key]);
  return file;
}

Criteria model_criteria() {
  using Form = Figure::Form;
  const Figure mfu{"mfu", "MFU", Form::share, figure_at("/mfu")};
  return {.time = {"step_ms", "step", Form::milliseconds, figure_at("/step_ms")},
          .space = {"hbm_bytes_per_chip", "HBM", Form::bytes, figure_at("/hbm_bytes_per_chip")},
          .others = {mfu,
                     {"tokens_per_s", "tokens/s", Form::number, figure_at("/tokens_per_s")},
                     {"exposed_ms", "exposed", Form::milliseconds, figure_at("/exposed_ms")},
                     {"layout", "layout", Form::word, layout_of}},
          .merit = mfu,
          .is_tuned = is_tuned};
}

Subject model_subject(const transformer::ModelFile& file) {
  return {.criteria = model_criteria(),
          .outline = [&file](const Json& values) { return outline_of(read_model_job(model_at(file, values))); },
          .time =
              [&file](const Json& values) {
                const transformer::ModelJob job = read_model_job(model_at(file, values));
                return make_report(job, estimate(job));
              }};
}

}  // namespace tpusim::sweep
