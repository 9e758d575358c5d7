#include "studies/sweep/advice.hpp"

#include <algorithm>
#include <set>

#include "studies/sweep/job_subject.hpp"
#include "studies/sweep/ranking.hpp"
#include "studies/sweep/tuning.hpp"

namespace tpusim::sweep {
namespace {

constexpr size_t most_keys_changed = 3;
constexpr double least_useful_gain = 1.01;

std::vector<Setting> neighbours_of(const compiler::Option& key) {
  const auto [first_equal, above] = std::equal_range(key.choices.begin(), key.choices.end(), key.value);
  std::vector<Setting> neighbours;
  if (first_equal != key.choices.begin()) neighbours.push_back(*std::prev(first_equal));
  if (above != key.choices.end()) neighbours.push_back(*above);
  return neighbours;
}

// No change at all comes first, and changes of fewer keys before those of more.
std::vector<Json> nearby_changes(const compiler::Signature& signature) {
  std::vector<Json> all(1, Json::object());
  for (const std::vector<compiler::Option>& stage : tunable_stages(signature)) {
    std::vector<Json> changes(1, Json::object());
    for (const compiler::Option& key : stage) {
      for (Json change : std::vector(changes)) {
        if (change.size() == most_keys_changed) continue;
        for (const Setting& value : neighbours_of(key)) {
          change["tiling." + key.name] = driver::to_json(value);
          changes.push_back(change);
        }
      }
    }
    all.insert(all.end(), changes.begin() + 1, changes.end());
  }
  std::ranges::stable_sort(all, {}, &Json::size);
  return all;
}

double gain_of(const Point& point, const Point& over) {
  return over.result["cycles"].get<double>() / point.result["cycles"].get<double>();
}

bool is_part_of(const Json& part, const Json& change) {
  for (const auto& [key, value] : part.items()) {
    if (change.value(key, Json()) != value) return false;
  }
  return part.size() < change.size();
}

// It gains over every part of itself, and so over doing nothing.
bool is_useful(const Point& change, const std::vector<Point>& all) {
  return std::ranges::none_of(all, [&](const Point& other) {
    return is_part_of(other.values, change.values) && gain_of(change, other) < least_useful_gain;
  });
}

Json advice_json(const Point& change, const Point& own) {
  std::string cause;
  int64_t most_removed = 0;
  for (const auto& [name, cycles] : own.result["cycles_by_cause"].items()) {
    const int64_t removed = cycles.get<int64_t>() - change.result["cycles_by_cause"][name].get<int64_t>();
    if (removed > most_removed) std::tie(cause, most_removed) = std::pair(name, removed);
  }
  const double gain = gain_of(change, own);
  return {{"values", change.values},
          {"time_us", change.result["time_us"]},
          {"gain", gain},
          {"tied", gain <= 1 + error_of(own.result)},
          {"vmem_bytes", change.result["vmem"]["used_bytes"]},
          {"removes", {{"cause", cause}, {"cycles", most_removed}}},
          {"upstream_refusals", change.outline.notes["upstream_refusals"]}};
}

}  // namespace

Json advise(const driver::CompiledJob& compiled, const Options& options) {
  // Keys that the job leaves to their defaults follow a change, as they would under --set.
  driver::Job job = compiled.job;
  job.tiling = compiled.given_tiling;
  Evaluator evaluator(job_subject(job), options);
  std::vector<Point> changes = points_with(nearby_changes(compiled.signature));
  evaluator.outline(each_of(changes));
  Json advice = Json::array();
  if (changes.front().is_rejected()) return advice;

  std::set<std::string> programs;
  for (Point& change : std::exchange(changes, {})) {
    if (programs.insert(change.outline.program).second) changes.push_back(std::move(change));
  }
  evaluator.time(each_of(changes));
  if (changes.front().is_rejected()) return advice;
  std::erase_if(changes, [](const Point& change) { return change.is_rejected(); });

  std::vector<const Point*> useful;
  for (const Point& change : changes) {
    if (!change.values.empty() && is_useful(change, changes)) useful.push_back(&change);
  }
  std::ranges::stable_sort(useful,
                           [&](const Point* a, const Point* b) { return is_better(*a, *b, evaluator.criteria()); });
  for (const Point* change : useful) advice.push_back(advice_json(*change, changes.front()));
  return advice;
}

}  // namespace tpusim::sweep
