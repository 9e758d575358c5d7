#include "studies/sweep/sweep.hpp"

#include <set>

#include "studies/sweep/job_subject.hpp"
#include "studies/sweep/model_subject.hpp"
#include "studies/sweep/ranking.hpp"
#include "studies/sweep/tuning.hpp"
#include "support/error.hpp"
#include "support/within.hpp"

namespace tpusim::sweep {
namespace {

// One for each group.
std::vector<Point> baselines_of(const std::vector<Json>& combinations, const Criteria& criteria) {
  std::vector<Json> groups;
  std::set<std::string> seen;
  for (const Json& values : combinations) {
    Json shared = group_values(values, criteria);
    if (seen.insert(write_json(shared)).second) groups.push_back(std::move(shared));
  }
  return points_with(std::move(groups));
}

Json conclude(Evaluator& evaluator, std::vector<Point> points, std::vector<Point> baselines) {
  return rank(std::move(points), std::move(baselines), evaluator.criteria(),
              [&](const Point& best) { return evaluator.verify(best); });
}

// `set` takes some values of a point, and refuses any that it cannot.
std::vector<Axis> checked_axes(const Json& sweep, const Options& options, const std::function<void(const Json&)>& set) {
  std::vector<Axis> axes = read_axes(sweep, options.max_points);
  for (const Axis& axis : axes) {
    for (const Json& values : product_of({axis})) within("sweep." + axis.keys.front(), [&] { set(values); });
  }
  return axes;
}

}  // namespace

Json sweep_product(const Subject& subject, const std::vector<Axis>& axes, const Options& options) {
  const std::vector<Json> combinations = product_of(axes);
  const bool tunes = group_values(combinations.front(), subject.criteria) != combinations.front();
  std::vector<Point> points = points_with(combinations);
  std::vector<Point> baselines = tunes ? baselines_of(combinations, subject.criteria) : std::vector<Point>();

  Evaluator evaluator(subject, options);
  const std::vector<Point*> all = each_of(baselines, each_of(points));
  evaluator.outline(all);
  check_any_runs(points);
  evaluator.time(all);
  return conclude(evaluator, std::move(points), std::move(baselines));
}

Json sweep_job(const driver::Job& job, const Options& options) {
  const std::vector<Axis> axes = within(job.name, [&] {
    return checked_axes(job.sweep ? *job.sweep : Json::object(), options,
                        [&](const Json& values) { job_at(job, values); });
  });
  if (!axes.empty() && !job.tune) return sweep_product(job_subject(job), axes, options);

  const std::vector<Json> combinations = product_of(axes);
  Tuner tuner(job, combinations, options.max_points);
  Evaluator evaluator(job_subject(job), options);
  std::vector<Point> baselines = baselines_of(combinations, evaluator.criteria());
  evaluator.outline(each_of(baselines));
  std::vector<Point> points = tuner.search(evaluator, each_of(baselines));
  return conclude(evaluator, std::move(points), std::move(baselines));
}

Json sweep_model(const transformer::ModelFile& file, const Options& options) {
  const std::vector<Axis> axes = within(file.name, [&] {
    const Json sweep = file.keys->value("sweep", Json());
    if (sweep.empty()) refuse("it has no \"sweep\"; give one, as with --set 'sweep.batch=[64, 128]'");
    return checked_axes(sweep, options, [&](const Json& values) { model_at(file, values); });
  });
  return sweep_product(model_subject(file), axes, options);
}

Criteria one_group_criteria() {
  Criteria criteria = kernel_criteria();
  criteria.is_tuned = [](const std::string& /*key*/) { return true; };
  return criteria;
}

Json rank_timed(const Json& timed, const std::string& name) {
  const Criteria criteria = one_group_criteria();
  check_keys(timed, {"format", "points"}, name);
  if (timed.contains("format")) check_format(timed["format"], name + ": format");
  if (!timed.contains("points") || !timed["points"].is_array() || timed["points"].empty()) {
    refuse(R"({} has no points; give {{"points": [{{"values": ..., "result": ...}}]}})", name);
  }
  std::vector<Point> points;
  for (const Json& entry : timed["points"]) {
    const std::string what = fmt::format("{}: points[{}]", name, points.size());
    check_keys(entry, {"values", "result"}, what);
    Point point{.values = as_object(entry.value("values", Json()), what + ".values"),
                .result = entry.value("result", Json())};
    check_result(point.result, criteria, what + ".result");
    points.push_back(std::move(point));
  }
  return rank(std::move(points), {}, criteria);
}

}  // namespace tpusim::sweep
