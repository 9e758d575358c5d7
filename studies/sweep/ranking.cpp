#include "studies/sweep/ranking.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "support/error.hpp"

namespace tpusim::sweep {
namespace {

struct Group {
  Json values;
  std::vector<size_t> ranked;  // its timed points, the best first
  Json baseline;
};

std::pair<double, double> cost_of(const Point& point, const Criteria& criteria) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  if (!point.is_ok()) return {endless, endless};
  return {criteria.time.of(point.result), criteria.space.of(point.result)};
}

std::string status_of(const Point& point) {
  if (point.is_ok()) return "ok";
  const std::string kind = point.result["error"]["kind"];
  if (kind == "input") return "invalid";
  return kind == "does_not_fit" ? kind : "failed";
}

Json point_json(Point point) {
  Json object{{"values", std::move(point.values)}, {"status", status_of(point)}};
  if (!point.is_ok()) object["reason"] = point.result["error"]["message"];
  object.update({{"gain", nullptr}, {"pareto", false}, {"tied", false}, {"upstream_refusals", Json::array()}});
  object.update(point.outline.notes);
  if (point.is_ok()) object["report"] = std::move(point.result);
  return object;
}

std::vector<Group> groups_of(const std::vector<Point>& points, std::vector<Point> baselines, const Criteria& criteria) {
  std::vector<Group> groups;
  std::map<std::string, size_t> index_of;
  for (size_t index = 0; index < points.size(); ++index) {
    Json values = group_values(points[index].values, criteria);
    const auto [entry, is_new] = index_of.emplace(write_json(values), groups.size());
    if (is_new) groups.push_back({.values = std::move(values)});
    if (points[index].is_ok()) groups[entry->second].ranked.push_back(index);
  }
  for (Group& group : groups) {
    std::ranges::stable_sort(group.ranked, {}, [&](size_t index) { return cost_of(points[index], criteria); });
  }
  for (Point& baseline : baselines) {
    Group& group = groups[index_of.at(write_json(baseline.values))];
    group.baseline = point_json(std::move(baseline));
  }
  return groups;
}

void compare_within(const Group& group, std::vector<Point>& points, const Criteria& criteria) {
  if (group.ranked.empty()) return;
  const Point& best = points[group.ranked.front()];
  const double tied_time = cost_of(best, criteria).first * (1 + error_of(best.result));
  std::pair<double, double> on_front = cost_of(best, criteria);
  for (const size_t index : group.ranked) {
    const auto [time, space] = cost_of(points[index], criteria);
    if (space < on_front.second) on_front = {time, space};
    Json& notes = points[index].outline.notes;
    notes["pareto"] = on_front == std::pair(time, space);
    notes["tied"] = time <= tied_time;
    if (group.baseline.contains("report") && time > 0)
      notes["gain"] = criteria.time.of(group.baseline["report"]).get<double>() / time;
  }
}

Json group_json(Group group, const Json& points) {
  const auto accepted = std::ranges::find_if(group.ranked, [&](size_t index) {
    return points[index].contains("upstream_call") && points[index]["upstream_refusals"].empty();
  });
  return {{"values", std::move(group.values)},
          {"best", group.ranked.empty() ? Json() : points[group.ranked.front()]},
          {"best_upstream", accepted == group.ranked.end() ? Json() : points[*accepted]},
          {"baseline", std::move(group.baseline)}};
}

}  // namespace

Json group_values(const Json& values, const Criteria& criteria) {
  Json shared = Json::object();
  for (const auto& [key, value] : values.items()) {
    if (!criteria.is_tuned(key)) shared[key] = value;
  }
  return shared;
}

bool is_better(const Point& a, const Point& b, const Criteria& criteria) {
  return cost_of(a, criteria) < cost_of(b, criteria);
}

double error_of(const Json& report) {
  constexpr double usual_error = 0.05;
  const Json::json_pointer measured("/trust/median_error");
  return report.contains(measured) && report[measured].is_number() ? report[measured].get<double>() : usual_error;
}

void check_any_runs(const std::vector<Point>& points) {
  if (!std::ranges::all_of(points, &Point::is_rejected)) return;
  // The point that came nearest to running says the most.
  const Point& nearest = *std::ranges::min_element(points, {}, [](const Point& point) {
    const std::string status = status_of(point);
    return std::tuple(status != "failed", status != "does_not_fit",
                      point.outline.notes.value("needs_vmem_limit_mib", std::numeric_limits<int64_t>::max()));
  });
  const std::string kind = nearest.result["error"]["kind"];
  const bool overflows = kind == "does_not_fit";
  const ErrorKind otherwise = kind == "fault" ? ErrorKind::fault : ErrorKind::input;
  throw Error(overflows ? ErrorKind::does_not_fit : otherwise,
              fmt::format("no point of the sweep {}, of {} tried. At {}:\n{}", overflows ? "fits" : "runs",
                          points.size(), nearest.values.dump(-1, ' ', false, Json::error_handler_t::replace),
                          nearest.result["error"]["message"].get<std::string>()));
}

Json rank(std::vector<Point> points, std::vector<Point> baselines, const Criteria& criteria,
          const std::function<Json(const Point&)>& verify) {
  check_any_runs(points);
  std::vector<Group> groups = groups_of(points, std::move(baselines), criteria);
  for (const Group& group : groups) compare_within(group, points, criteria);

  const auto best = std::ranges::min_element(points, {}, [&](const Point& point) {
    const double merit = criteria.merit && point.is_ok() ? criteria.merit->of(point.result).get<double>() : 0;
    return std::pair(-merit, cost_of(point, criteria));
  });
  if (Json verified = verify ? verify(*best) : Json(); verified.contains("error")) {
    best->outline.notes["verification_error"] = verified["error"];
  } else if (!verified.is_null()) {
    best->result = std::move(verified);
  }

  Json listed = Json::array();
  for (Point& point : points) listed.push_back(point_json(std::move(point)));
  Json document{{"format", 1}, {"version", TPUSIM_VERSION}, {"best", listed[best - points.begin()]}};
  for (Group& group : groups) document["groups"].push_back(group_json(std::move(group), listed));
  document["points"] = std::move(listed);
  return document;
}

}  // namespace tpusim::sweep
