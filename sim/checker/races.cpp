#include "sim/checker/races.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "support/error.hpp"

namespace tpusim::sim {
namespace {

bool are_of_one_kind(const Copy& one, const Copy& other) {
  const auto kind = [](const Copy& copy) {
    return std::pair(copy.source.view->space == Space::hbm, copy.destination.view->space == Space::hbm);
  };
  return kind(one) == kind(other);
}

}  // namespace

void RaceChecker::reset(const Program& program, const Stage& stage) {
  program_ = &program;
  stage_ = &stage;
  groups_.clear();
  touches_.assign(stage.buffers.size() + program.tensors.size(), 0);
}

bool RaceChecker::can_change(const Place& place) const {
  return place.view->space != Space::hbm || program_->tensors[place.view->index].role != Role::input;
}

std::string RaceChecker::describe(const Flight& flight) const {
  const std::string line = program_->describe(stage_->code[flight.copy.instruction].source);
  return fmt::format(
      "the DMA from {} to {} (started at {}cycle {})", sim::describe(*program_, *stage_, flight.copy.source),
      sim::describe(*program_, *stage_, flight.copy.destination), line.empty() ? "" : line + ", ", flight.started);
}

void RaceChecker::search(const Place& place, const Extent& access, std::string_view action) const {
  for (const Group& group : groups_) {
    for (const Extent& hull : group.hulls) {
      if (hull.conflicts(access)) search_flights(group, place, access, action);
    }
  }
}

void RaceChecker::search_flights(const Group& group, const Place& place, const Extent& access,
                                 std::string_view action) const {
  const auto races = [&](const Place& other, bool other_writes) {
    return memory_of(other) == access.memory && extent_of(other, other_writes).conflicts(access) &&
           overlap(place, other);
  };
  for (const Flight& flight : std::span(group.flights).subspan(group.ended)) {
    if (!races(flight.copy.destination, true) && !races(flight.copy.source, false)) continue;
    fault("race: this {} {} while {} may be in flight; wait for that DMA first", action,
          sim::describe(*program_, *stage_, place), describe(flight));
  }
}

RaceChecker::Group& RaceChecker::group_of(int semaphore) {
  Group* vacant = nullptr;
  for (Group& group : groups_) {
    if (group.semaphore == semaphore) return group;
    if (group.flights.empty()) vacant = &group;
  }
  if (vacant == nullptr) vacant = &groups_.emplace_back();
  vacant->semaphore = semaphore;
  return *vacant;
}

void RaceChecker::cover(Group& group, const Extent& extent) {
  for (Extent& hull : group.hulls) {
    if (hull.memory != extent.memory || hull.is_write != extent.is_write) continue;
    hull.begin = std::min(hull.begin, extent.begin);
    hull.end = std::max(hull.end, extent.end);
    return;
  }
  group.hulls.push_back(extent);
  ++touches_[extent.memory];
}

void RaceChecker::started(const Copy& copy, Cycles now) {
  const Place& source = copy.source;
  const Place& destination = copy.destination;
  const Extent written = extent_of(destination, true);
  check(source, false, "DMA reads");
  if (touches_[written.memory] > 0) search(destination, written, "DMA overwrites");
  if (memory_of(source) == written.memory && overlap(source, destination)) {
    fault("race: this DMA copies {} to {}, which overlap; go through another buffer",
          sim::describe(*program_, *stage_, source), sim::describe(*program_, *stage_, destination));
  }
  Group& group = group_of(copy.semaphore);
  group.is_mixed = !group.flights.empty() && (group.is_mixed || !are_of_one_kind(group.flights.back().copy, copy));
  group.flights.push_back({copy, now, copy.signalled_bytes});
  if (can_change(source)) cover(group, extent_of(source, false));
  if (can_change(destination)) cover(group, written);
}

void RaceChecker::waited(int semaphore, int64_t bytes) {
  const auto group = std::ranges::find(groups_, semaphore, &Group::semaphore);
  if (group == groups_.end()) return;
  std::vector<Flight>& flights = group->flights;
  for (; group->claimed < flights.size(); ++group->claimed) {
    int64_t& unclaimed = flights[group->claimed].unclaimed;
    const int64_t taken = std::min(bytes, unclaimed);
    bytes -= taken;
    unclaimed -= taken;
    if (unclaimed > 0) break;
  }
  if (group->is_mixed && group->claimed < flights.size()) return;
  group->ended = group->claimed;
  // Dropping the ended ones only when they are the most keeps the cost of each constant.
  if (2 * group->ended < flights.size()) return;
  flights.erase(flights.begin(), flights.begin() + static_cast<ptrdiff_t>(group->ended));
  group->ended = group->claimed = 0;
  if (!flights.empty()) return;
  for (const Extent& hull : group->hulls) --touches_[hull.memory];
  group->hulls.clear();
}

const RaceChecker::Flight* RaceChecker::find_outstanding() const {
  const auto group = std::ranges::find_if(groups_, [](const Group& other) { return !other.flights.empty(); });
  return group == groups_.end() ? nullptr : &group->flights[group->claimed];
}

}  // namespace tpusim::sim
