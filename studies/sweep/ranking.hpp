// A sweep's result: its points, compared within their groups.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "studies/sweep/point.hpp"

namespace tpusim::sweep {

// The points that differ only in tuned keys. It names them by their index in the ranking's points.
struct Group {
  Json values;
  std::vector<size_t> ranked;           // those that ran, the best first
  std::optional<size_t> best_upstream;  // the best that has a line to paste, and that upstream accepts
  std::optional<Point> baseline;        // with the job's own value for each tuned key
};

struct Ranking {
  Criteria criteria;
  std::vector<Point> points;  // in the sweep's order
  std::vector<Group> groups;
  size_t best = 0;
  bool is_complete = true;                    // else the sweep was interrupted, and some of its points are missing
  std::optional<Failure> verification_error;  // why the best point's run with values gave no report

  [[nodiscard]] const Point& best_point() const { return points[best]; }
  // Every key that some point sets, in order of first appearance.
  [[nodiscard]] std::vector<std::string> swept_keys() const;
};

// Between points of any groups: by merit among those that are fast enough, and then the others by time.
bool is_better_overall(const Point& a, const Point& b, const Criteria& criteria);

// Throws the error that best explains a sweep in which every point was rejected.
void check_any_runs(const std::vector<Point>& points);

// `baselines` hold, for each group that has one, the point that sets no tuned key. Points without a result are left
// out.
Ranking rank(std::vector<Point> points, std::vector<Point> baselines, const Criteria& criteria);

}  // namespace tpusim::sweep
