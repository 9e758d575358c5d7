// What a sweep varies: a kernel's job or a model file. All the rest of a sweep is the same for both.
#pragma once

#include <functional>

#include "studies/sweep/point.hpp"

namespace tpusim::sweep {

// Each function is for one point, runs in a worker process, and may throw an Error.
struct Workload {
  Criteria criteria;
  std::function<Prepared(const Json& values)> prepare;
  std::function<Json(const Point& prepared)> time;  // gives a report
};

}  // namespace tpusim::sweep
