#include "studies/sweep/ranking.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "support/error.hpp"

namespace tpusim::sweep {
namespace {

std::vector<Group> groups_of(const std::vector<Point>& points, std::vector<Point> baselines, const Criteria& criteria) {
  std::vector<Group> groups;
  std::map<std::string, size_t> index_of;
  for (size_t index = 0; index < points.size(); ++index) {
    Json values = group_values(points[index].values, criteria);
    const auto [entry, is_new] = index_of.emplace(one_line(values), groups.size());
    if (is_new) groups.push_back({.values = std::move(values)});
    if (points[index].is_ok()) groups[entry->second].ranked.push_back(index);
  }
  for (Point& baseline : baselines) {
    const auto entry = index_of.find(one_line(baseline.values));
    if (entry != index_of.end() && baseline.has_result()) groups[entry->second].baseline = std::move(baseline);
  }
  return groups;
}

void compare_within(Group& group, std::vector<Point>& points) {
  if (group.ranked.empty()) return;
  std::ranges::stable_sort(group.ranked, [&](size_t a, size_t b) { return is_better(points[a], points[b]); });
  const Timed& best = points[group.ranked.front()].timed();
  const Timed* on_front = &best;
  for (const size_t index : group.ranked) {
    Point& point = points[index];
    const Timed& timed = point.timed();
    if (timed.space < on_front->space) on_front = &timed;
    point.standing.pareto = timed.time == on_front->time && timed.space == on_front->space;
    point.standing.tied = timed.time <= best.time * (1 + best.error());
    if (group.baseline && group.baseline->is_ok() && timed.time > 0)
      point.standing.gain = group.baseline->timed().time / timed.time;
    const bool is_accepted = !point.prepared.paste_lines.empty() && point.prepared.upstream_refusals.empty();
    if (is_accepted && !group.best_upstream) group.best_upstream = index;
  }
}

}  // namespace

bool is_better_overall(const Point& a, const Point& b, const Criteria& criteria) {
  if (!a.is_ok() || !b.is_ok()) return a.is_ok();
  const Timed& ours = a.timed();
  const Timed& theirs = b.timed();
  if (ours.is_too_slow != theirs.is_too_slow) return theirs.is_too_slow;
  if (ours.is_too_slow || ours.merit == theirs.merit) return is_better(a, b);
  return criteria.merit_is_cost ? ours.merit < theirs.merit : ours.merit > theirs.merit;
}

std::vector<std::string> Ranking::swept_keys() const {
  std::vector<std::string> keys;
  for (const Point& point : points) {
    for (const auto& [key, value] : point.values.items()) {
      if (std::ranges::find(keys, key) == keys.end()) keys.push_back(key);
    }
  }
  return keys;
}

void check_any_runs(const std::vector<Point>& points) {
  if (points.empty()) refuse("the sweep was interrupted before any point was timed");
  if (!std::ranges::all_of(points, &Point::is_rejected)) return;
  // The point that came nearest to running says the most.
  const Point& nearest = *std::ranges::min_element(points, {}, [](const Point& point) {
    return std::tuple(point.status() != Status::failed, point.status() != Status::does_not_fit,
                      point.prepared.needs_vmem_limit_mib.value_or(std::numeric_limits<int64_t>::max()));
  });
  const bool overflows = nearest.status() == Status::does_not_fit;
  const ErrorKind otherwise = nearest.failure().kind == "fault" ? ErrorKind::fault : ErrorKind::input;
  throw Error(overflows ? ErrorKind::does_not_fit : otherwise,
              fmt::format("no point of the sweep {}, of {} tried. At {}:\n{}", overflows ? "fits" : "runs",
                          points.size(), one_line(nearest.values), nearest.failure().message));
}

Ranking rank(std::vector<Point> points, std::vector<Point> baselines, const Criteria& criteria) {
  Ranking ranking{.criteria = criteria};
  ranking.is_complete = std::erase_if(points, [](const Point& point) { return !point.has_result(); }) == 0;
  check_any_runs(points);
  ranking.groups = groups_of(points, std::move(baselines), criteria);
  for (Group& group : ranking.groups) compare_within(group, points);
  const auto precedes = [&](const Point& a, const Point& b) { return is_better_overall(a, b, criteria); };
  ranking.best = std::ranges::min_element(points, precedes) - points.begin();
  ranking.points = std::move(points);
  return ranking;
}

}  // namespace tpusim::sweep
