#include "studies/sweep/sweep.hpp"

#include <set>

#include "driver/report/report_json.hpp"
#include "studies/sweep/axes.hpp"
#include "studies/sweep/job_workload.hpp"
#include "studies/sweep/model_workload.hpp"
#include "studies/sweep/tuning.hpp"
#include "support/error.hpp"
#include "support/within.hpp"

namespace tpusim::sweep {
namespace {

// For each group, the point that leaves the tuned keys as the job has them.
std::vector<Point> baselines_of(const std::vector<Json>& combinations, const Criteria& criteria) {
  std::vector<Json> groups;
  std::set<std::string> seen;
  for (const Json& values : combinations) {
    Json shared = group_values(values, criteria);
    if (seen.insert(write_json(shared)).second) groups.push_back(std::move(shared));
  }
  return points_with(std::move(groups));
}

// `set` takes some values of a point, and refuses any that it cannot.
std::vector<Axis> checked_axes(const Json& sweep, const Options& options, const std::function<void(const Json&)>& set) {
  std::vector<Axis> axes = read_axes(sweep, options.max_points);
  for (const Axis& axis : axes) {
    for (const Json& values : product_of({axis})) within("sweep." + axis.keys.front(), [&] { set(values); });
  }
  return axes;
}

// Every point of the axes' product.
Ranking sweep_product(const Workload& workload, const std::vector<Axis>& axes, const Options& options) {
  const std::vector<Json> combinations = product_of(axes);
  const bool tunes = group_values(combinations.front(), workload.criteria) != combinations.front();
  std::vector<Point> points = points_with(combinations);
  std::vector<Point> baselines = tunes ? baselines_of(combinations, workload.criteria) : std::vector<Point>();

  Evaluator evaluator(workload, options);
  const std::vector<Point*> all = each_of(baselines, each_of(points));
  evaluator.prepare(all);
  check_any_runs(points);
  evaluator.time(all);
  return rank(std::move(points), std::move(baselines), evaluator.criteria());
}

}  // namespace

Ranking sweep_job(const driver::Job& job, const Options& options) {
  const std::vector<Axis> axes = within(job.name, [&] {
    return checked_axes(job.sweep ? *job.sweep : Json::object(), options,
                        [&](const Json& values) { job_at(job, values); });
  });
  if (!axes.empty() && !job.tune) return sweep_product(job_workload(job), axes, options);

  const std::vector<Json> combinations = product_of(axes);
  Tuner tuner(job, combinations, options.max_points);
  Evaluator evaluator(job_workload(job), options);
  std::vector<Point> baselines = baselines_of(combinations, evaluator.criteria());
  evaluator.prepare(each_of(baselines));
  std::vector<Point> points = tuner.search(evaluator, each_of(baselines));
  return rank(std::move(points), std::move(baselines), evaluator.criteria());
}

void verify_best(Ranking& ranking, const driver::Job& job, const Options& options) {
  // This callback runs in the worker process, which therefore draws the progress bar.
  const Progress progress = [&](PhaseState state) {
    state.activity = "Verifying the best: " + state.activity;
    state.quicker_way = "Ctrl-C keeps the ranking";
    if (options.progress) options.progress(state);
  };
  Point& best = ranking.points[ranking.best];
  Result result = Evaluator(job_workload(job), options).verify(best, [&](const Json& values) {
    return to_json(report_of(job_at(job, values), {.suggest_tiling = false, .progress = progress}));
  });
  if (const auto* failure = std::get_if<Failure>(&result)) {
    ranking.verification_error = *failure;
  } else if (std::holds_alternative<Timed>(result)) {
    ranking.verification_error.reset();
    best.result = std::move(result);
  }
}

Ranking sweep_model(const transformer::ModelFile& file, const Options& options) {
  const std::vector<Axis> axes = within(file.name, [&] {
    const Json sweep = file.keys->value("sweep", Json());
    if (sweep.empty()) refuse("it has no \"sweep\"; give one, as with --set 'sweep.batch=[64, 128]'");
    return checked_axes(sweep, options, [&](const Json& values) { model_at(file, values); });
  });
  return sweep_product(model_workload(file, product_of(axes)), axes, options);
}

Ranking rank_timed(const Json& timed, const std::string& name) {
  check_keys(timed, {"format", "points", "group_by"}, name);
  if (timed.contains("format")) check_format(timed["format"], name + ": format");
  if (!timed.contains("points") || !timed["points"].is_array() || timed["points"].empty()) {
    refuse(R"({} has no points; give {{"points": [{{"values": ..., "result": ...}}]}})", name);
  }
  std::set<std::string> group_by;
  for (const Json& key : timed.value("group_by", Json())) group_by.insert(as_text(key, name + ": group_by"));
  Criteria criteria = kernel_criteria();
  criteria.is_tuned = [group_by](const std::string& key) { return !group_by.contains(key); };

  std::vector<Point> points;
  for (const Json& entry : timed["points"]) {
    const std::string what = fmt::format("{}: points[{}]", name, points.size());
    check_keys(entry, {"values", "result"}, what);
    const Json values = entry.value("values", Json());
    points.push_back({.values = as_object(values, what + ".values"),
                      .result = require_result(entry.value("result", Json()), criteria, what + ".result")});
  }
  return rank(std::move(points), {}, criteria);
}

}  // namespace tpusim::sweep
