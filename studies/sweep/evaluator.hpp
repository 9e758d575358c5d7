// Gives points their results: from the store, from worker processes, or from another program.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "studies/sweep/store.hpp"
#include "studies/sweep/subject.hpp"
#include "support/progress.hpp"

namespace tpusim::sweep {

struct Options {
  int workers = 0;  // 0 for one on each core
  double time_limit_s = 600;
  int64_t max_points = 20'000;
  bool verify = true;
  std::optional<std::filesystem::path> folder;  // keeps each result
  std::vector<std::string> runner;              // a command that times the points in place of the workers
  Progress progress;
  std::function<void(size_t count)> reused;  // called when results come from the folder
};

// Refuses anything but an error document, or a report with every figure of the criteria.
void check_result(const Json& result, const Criteria& criteria, const std::string& what);

class Evaluator {
 public:
  Evaluator(Subject subject, Options options);

  [[nodiscard]] const Criteria& criteria() const { return subject_.criteria; }

  // A point that cannot run gets its result here.
  void outline(const std::vector<Point*>& points) const;
  // Takes outlined points, and passes over those that have a result.
  void time(const std::vector<Point*>& points);
  // A timed point's report with its verification, or an error document. Null if that is not to be done.
  Json verify(const Point& point);

 private:
  using Work = std::function<Json(const Json& values)>;
  using Take = std::function<void(Point&, Json)>;

  void run_here(std::string_view activity, const std::vector<Point*>& points, double time_limit_s, const Work& work,
                const Take& take) const;
  void run_elsewhere(const std::vector<Point*>& points, const Take& take) const;
  void show_progress(std::string_view activity, size_t done, size_t total) const;

  // `kind` tells a point's timing from its verification. Null if there is no such result.
  Json recall(const Point& point, const std::string& kind);
  void remember(const Point& point, const std::string& kind, const Json& result);

  Subject subject_;
  Options options_;
  std::optional<Store> store_;
};

std::vector<Point> points_with(std::vector<Json> values);
// Appends the address of each.
std::vector<Point*> each_of(std::vector<Point>& points, std::vector<Point*> others = {});

}  // namespace tpusim::sweep
