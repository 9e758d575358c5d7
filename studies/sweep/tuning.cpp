#include "studies/sweep/tuning.hpp"

#include <algorithm>

#include "driver/job/compiled_job.hpp"
#include "studies/sweep/job_workload.hpp"
#include "support/error.hpp"

namespace tpusim::sweep {
namespace {

// A key that is swept by hand, under any of its names, is not tuned as well.
void drop_swept_keys(compiler::Signature& signature, const Json& swept) {
  const auto is_swept = [&](const std::string& name) {
    return swept.contains("tiling." + name) || (swept.contains("tiling") && swept["tiling"].contains(name));
  };
  std::erase_if(signature.tiling, [&](const compiler::Option& key) {
    return is_swept(key.name) || std::ranges::any_of(signature.aliases, [&](const auto& alias) {
             return alias.second == key.name && is_swept(alias.first);
           });
  });
}

size_t refusals_of(const Point& point) { return point.prepared.upstream_refusals.size(); }

}  // namespace

std::vector<std::vector<compiler::Option>> tunable_stages(const compiler::Signature& signature) {
  std::vector<std::vector<compiler::Option>> stages;
  for (compiler::Option key : signature.tiling) {
    if (key.choices.empty()) continue;
    std::ranges::sort(key.choices);
    const auto stage = std::ranges::find(stages, key.stage, [](const auto& keys) { return keys.front().stage; });
    (stage != stages.end() ? *stage : stages.emplace_back()).push_back(std::move(key));
  }
  return stages;
}

Tuner::Tuner(const driver::Job& job, const std::vector<Json>& combinations, int64_t max_points) {
  double count = 0;
  for (const Json& swept : combinations) {
    const Search& search = searches_.emplace_back(plan(job, swept));
    rounds_ = std::max(rounds_, search.stages.size());
    for (const std::vector<Axis>& stage : search.stages) count += count_points(stage);
  }
  check_point_count(count, max_points);
}

Tuner::Search Tuner::plan(const driver::Job& job, const Json& swept) {
  Search search{.start = {.values = swept}};
  compiler::Signature signature;
  try {
    signature = driver::describe_job(job_at(job, swept));
  } catch (const Error&) {
    if (swept.empty()) throw;
    return search;  // its one point is rejected for the same reason
  }
  drop_swept_keys(signature, swept);
  for (const std::vector<compiler::Option>& keys : tunable_stages(signature)) {
    std::vector<Axis>& axes = search.stages.emplace_back();
    for (const compiler::Option& key : keys) {
      Axis& axis = axes.emplace_back(Axis{{"tiling." + key.name}});
      for (const Setting& choice : key.choices) axis.values.push_back(driver::to_json(choice));
      search.start.values[axis.keys.front()] = driver::to_json(key.value);
    }
  }
  if (search.start.values.empty()) {
    refuse(R"({} declares no tiling candidates; give the job a "sweep", such as {{"chip": ["v5e", "v6e"]}})",
           signature.name);
  }
  return search;
}

// The tilings from which the next stage's keys are varied: the best so far, and the best with the fewest of upstream's
// refusals.
std::vector<Json> Tuner::bases_of(const Search& search) {
  const Point* best = nullptr;
  const Point* best_upstream = nullptr;
  for (const Point& point : search.points) {
    if (!point.is_ok()) continue;
    if (best == nullptr) best = best_upstream = &point;
    if (is_better(point, *best)) best = &point;
    const auto order = refusals_of(point) <=> refusals_of(*best_upstream);
    if (std::is_lt(order) || (std::is_eq(order) && is_better(point, *best_upstream))) best_upstream = &point;
  }
  if (best != nullptr) {
    std::vector<Json> bases(1, best->values);
    if (best_upstream != best) bases.push_back(best_upstream->values);
    return bases;
  }

  // If the job's own tiling is rejected, the other stages take their smallest candidates. One of them that overflowed
  // would reject every candidate of this stage.
  Json start = search.start.values;
  if (search.start.is_rejected()) {
    for (const std::vector<Axis>& stage : search.stages) {
      for (const Axis& axis : stage) start[axis.keys.front()] = axis.values.front();
    }
  }
  return std::vector<Json>(1, start);
}

std::vector<Point> Tuner::candidates_of(const Search& search, size_t stage) {
  if (stage >= search.stages.size()) return {};
  std::vector<Json> candidates;
  for (const Json& base : bases_of(search)) {
    std::ranges::move(product_of(search.stages[stage], base), std::back_inserter(candidates));
  }
  return points_with(std::move(candidates));
}

// Blocks are clamped to their dimension, so many tilings give one program. Only the first, the smallest, is kept.
void Tuner::add_if_new(Search& search, Point point) {
  const std::string& program = point.prepared.program;
  if (search.tried.insert(program.empty() ? write_json(point.values) : program).second)
    search.points.push_back(std::move(point));
}

std::vector<Point> Tuner::search(Evaluator& evaluator, std::vector<Point*> others) {
  std::vector<Point*> starts;
  starts.reserve(searches_.size());
  for (Search& search : searches_) starts.push_back(&search.start);
  evaluator.prepare(starts);

  for (size_t round = 0; round < rounds_; ++round) {
    std::vector<std::vector<Point>> candidates;
    std::vector<Point*> fresh;
    for (const Search& search : searches_) {
      fresh = each_of(candidates.emplace_back(candidates_of(search, round)), std::move(fresh));
    }
    evaluator.prepare(fresh);

    std::vector<Point*> all = std::exchange(others, {});
    for (size_t index = 0; index < searches_.size(); ++index) {
      Search& search = searches_[index];
      for (Point& candidate : candidates[index]) add_if_new(search, std::move(candidate));
      add_if_new(search, search.start);
      all = each_of(search.points, std::move(all));
    }
    evaluator.time(all);
  }

  std::vector<Point> points;
  for (Search& search : searches_) std::ranges::move(search.points, std::back_inserter(points));
  return points;
}

}  // namespace tpusim::sweep
