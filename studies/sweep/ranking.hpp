// Compares timed points, and writes the sweep's document. docs/sweeps.md gives its fields.
#pragma once

#include <functional>
#include <vector>

#include "studies/sweep/subject.hpp"

namespace tpusim::sweep {

// The values that are not tuned, which the points of a group share.
Json group_values(const Json& values, const Criteria& criteria);

// The faster; of equals, the smaller. A rejected point comes after all others.
bool is_better(const Point& a, const Point& b, const Criteria& criteria);
// The share by which this report's time may be off.
double error_of(const Json& report);

// Throws the error that best explains a sweep in which every point was rejected.
void check_any_runs(const std::vector<Point>& points);

// `baselines` hold, for each group that has one, the point that sets no tuned key. `verify` is Evaluator::verify().
Json rank(std::vector<Point> points, std::vector<Point> baselines, const Criteria& criteria,
          const std::function<Json(const Point&)>& verify = {});

}  // namespace tpusim::sweep
