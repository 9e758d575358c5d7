#include "studies/sweep/advice.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "sim/events.hpp"
#include "studies/sweep/job_workload.hpp"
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

// A change that ran, and what its report says of its cycles.
struct Trial {
  const Point* point;
  Cycles cycles = 0;
  sim::CyclesByCause causes{};
};

Trial trial_of(const Point& point) {
  const Json report = point.timed().report.unpack();
  Trial trial{&point, report.at("cycles")};
  for (size_t cause = 0; cause < trial.causes.size(); ++cause)
    trial.causes[cause] = report.at("cycles_by_cause").at(sim::cause_names[cause]);
  return trial;
}

double gain_of(const Trial& change, const Trial& over) {
  return static_cast<double>(over.cycles) / static_cast<double>(change.cycles);
}

bool is_part_of(const Json& part, const Json& change) {
  for (const auto& [key, value] : part.items()) {
    if (change.value(key, Json()) != value) return false;
  }
  return part.size() < change.size();
}

// Whether it gains over every smaller part of itself, which includes changing nothing.
bool is_useful(const Trial& change, const std::vector<Trial>& all) {
  return std::ranges::none_of(all, [&](const Trial& other) {
    return is_part_of(other.point->values, change.point->values) && gain_of(change, other) < least_useful_gain;
  });
}

Advice advice_from(const Trial& change, const Trial& own) {
  Advice::Removal most;
  for (size_t cause = 0; cause < own.causes.size(); ++cause) {
    const int64_t removed = own.causes[cause] - change.causes[cause];
    if (removed <= most.cycles) continue;
    most = {driver::limit_table[cause].limit, removed,
            static_cast<double>(removed) / static_cast<double>(own.causes[cause])};
  }
  const Point& point = *change.point;
  const double gain = gain_of(change, own);
  return {.values = point.values,
          .time_us = point.timed().time,
          .gain = gain,
          .tied = gain <= 1 + own.point->timed().error(),
          .vmem_bytes = static_cast<int64_t>(point.timed().space),
          .removes = most,
          .upstream_refusals = point.prepared.upstream_refusals};
}

}  // namespace

std::vector<Advice> advise(const driver::CompiledJob& compiled, const Options& options) {
  // Keys that the job leaves to their defaults follow a change, as they would under --set.
  driver::Job job = compiled.job;
  job.tiling = compiled.given_tiling;
  Evaluator evaluator(job_workload(job), options);
  std::vector<Point> changes = points_with(nearby_changes(compiled.signature));
  evaluator.prepare(each_of(changes));
  if (changes.front().is_rejected()) return {};

  std::set<std::string> programs;
  for (Point& change : std::exchange(changes, {})) {
    if (programs.insert(change.prepared.program).second) changes.push_back(std::move(change));
  }
  evaluator.time(each_of(changes));
  if (changes.front().is_rejected()) return {};

  std::vector<Trial> trials;
  for (const Point& change : changes) {
    if (change.is_ok()) trials.push_back(trial_of(change));
  }
  std::vector<Advice> advice;
  for (const Trial& change : std::span(trials).subspan(1)) {
    if (is_useful(change, trials)) advice.push_back(advice_from(change, trials.front()));
  }
  std::ranges::stable_sort(advice, {}, [](const Advice& each) { return std::pair(each.time_us, each.vmem_bytes); });
  return advice;
}

Json to_json(const std::vector<Advice>& advice) {
  Json list = Json::array();
  for (const Advice& change : advice) {
    list.push_back({{"values", change.values},
                    {"time_us", change.time_us},
                    {"gain", change.gain},
                    {"tied", change.tied},
                    {"vmem_bytes", change.vmem_bytes},
                    {"removes", {{"cause", info(change.removes.cause).key}, {"cycles", change.removes.cycles}}},
                    {"upstream_refusals", change.upstream_refusals}});
  }
  return list;
}

}  // namespace tpusim::sweep
