// Gives points their results: from the store, from worker processes, or from a runner.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "studies/sweep/store.hpp"
#include "studies/sweep/workload.hpp"
#include "support/progress.hpp"

namespace tpusim::sweep {

struct Options {
  int workers = 0;  // 0 for one on each core
  double time_limit_s = 600;
  int64_t max_points = 20'000;
  std::optional<std::filesystem::path> folder;  // keeps each result
  std::vector<std::string> runner;              // a command that times the points in place of the workers
  Progress progress;
  std::function<void(size_t count)> reused;  // called when results come from the folder
};

// After an interruption, each function returns early, and leaves its remaining points without a result.
class Evaluator {
 public:
  using Work = std::function<Json(const Json& values)>;

  Evaluator(Workload workload, Options options);

  [[nodiscard]] const Criteria& criteria() const { return workload_.criteria; }

  // A point that cannot run gets its result here.
  void prepare(const std::vector<Point*>& points) const;
  // Takes prepared points, and passes over those that have a result.
  void time(const std::vector<Point*>& points);
  // The report that `run` gives for a prepared point. It always runs on this machine.
  Result verify(const Point& point, const Work& run);

 private:
  using Task = std::function<Json(const Point&)>;
  using Take = std::function<void(Point&, const Json& answer)>;

  void run_here(const std::string& activity, const std::vector<Point*>& points, const Task& work,
                const Take& take) const;
  void run_elsewhere(const std::vector<Point*>& points);

  // `phase` tells a point's timing from its verification.
  Result recall(const Point& point, std::string_view phase);
  void settle(Point& point, std::string_view phase, Result result);

  Workload workload_;
  Options options_;
  std::optional<Store> store_;
};

}  // namespace tpusim::sweep
