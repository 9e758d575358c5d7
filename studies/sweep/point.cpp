#include "studies/sweep/point.hpp"

#include <array>

#include "support/error.hpp"

namespace tpusim::sweep {
namespace {

Timed read_timed(const Json& report, const Criteria& criteria) {
  Timed timed{.time = criteria.time().of(report), .space = criteria.space().of(report), .report = PackedJson(report)};
  if (criteria.merit) timed.merit = criteria.merit->of(report);
  timed.is_too_slow = report.value("fast_enough", Json()) == false;
  timed.figures.reserve(criteria.figures.size());
  for (const Figure& figure : criteria.figures) timed.figures.push_back(figure.of(report));
  if (const Json error = report.value(Json::json_pointer("/trust/median_error"), Json()); error.is_number())
    timed.measured_error = error.get<double>();
  return timed;
}

}  // namespace

Failure failure_of(const Error& error) { return {error_document(error)["error"]["kind"], error.what()}; }

Failure mishap(std::string message) { return {"mishap", std::move(message)}; }

Result read_result(const Json& document, const Criteria& criteria) {
  try {
    if (!document.contains("error")) return read_timed(document, criteria);
    return Failure{document["error"].at("kind"), document["error"].at("message")};
  } catch (const Json::exception&) {
    return {};
  }
}

Result require_result(const Json& document, const Criteria& criteria, const std::string& what) {
  Result result = read_result(document, criteria);
  if (result.index() == 0)
    refuse("{} is {}; give what `tpusim run --timing-only --json` prints", what, excerpt(document));
  return result;
}

std::string_view name(Status status) {
  constexpr std::array names{"ok", "invalid", "does_not_fit", "failed"};
  return names[static_cast<size_t>(status)];
}

Status Point::status() const {
  if (is_ok()) return Status::ok;
  if (failure().kind == "input") return Status::invalid;
  return failure().kind == "does_not_fit" ? Status::does_not_fit : Status::failed;
}

Json to_json(const std::vector<PasteLine>& lines) {
  Json list = Json::array();
  for (const PasteLine& line : lines) list.push_back({{"label", line.label}, {"text", line.text}});
  return list;
}

bool is_better(const Point& a, const Point& b) {
  if (!a.is_ok() || !b.is_ok()) return a.is_ok();
  return std::pair(a.timed().time, a.timed().space) < std::pair(b.timed().time, b.timed().space);
}

std::vector<Point> points_with(std::vector<Json> values) {
  std::vector<Point> points(values.size());
  for (size_t index = 0; index < values.size(); ++index) points[index].values = std::move(values[index]);
  return points;
}

std::vector<Point*> each_of(std::vector<Point>& points, std::vector<Point*> others) {
  for (Point& point : points) others.push_back(&point);
  return others;
}

}  // namespace tpusim::sweep
