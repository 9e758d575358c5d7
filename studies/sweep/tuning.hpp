// Searches a kernel's own tiling candidates.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "compiler/compile.hpp"
#include "driver/job/job.hpp"
#include "studies/sweep/axes.hpp"
#include "studies/sweep/evaluator.hpp"

namespace tpusim::sweep {

// The tiling keys that have candidates, stage by stage. Those tied to no stage count as one more.
std::vector<std::vector<compiler::Option>> tunable_stages(const compiler::Signature& signature);

// Stages run one after another, so their times add up and each can be tuned while the others stay as they are.
class Tuner {
 public:
  // There is one search for each combination of swept values. Refuses more than `max_points` in all.
  Tuner(const driver::Job& job, const std::vector<Json>& combinations, int64_t max_points);

  // Returns a point for each different program. `others` are timed along with the first of them.
  std::vector<Point> search(Evaluator& evaluator, std::vector<Point*> others);

 private:
  struct Search {
    std::vector<std::vector<Axis>> stages;
    Point start;                // the swept values, and the job's own for each tuned key
    std::vector<Point> points;  // so far
    std::set<std::string> tried;
  };

  static Search plan(const driver::Job& job, const Json& swept);
  static std::vector<Json> bases_of(const Search& search);
  static std::vector<Point> candidates_of(const Search& search, size_t stage);
  static void add_if_new(Search& search, Point point);

  std::vector<Search> searches_;
  size_t rounds_ = 1;
};

}  // namespace tpusim::sweep
