#include "sim/checker/races.hpp"

#include <algorithm>
#include <utility>

#include "isa/error.hpp"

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

RaceChecker::Extent RaceChecker::extent_of(const Place& place, bool is_write) const {
  const int element = byte_size(place.view->whole.dtype);
  return {memory_of(place), is_write, place.first_element() * element, (place.last_element() + 1) * element};
}

std::string RaceChecker::describe(const Flight& flight) const {
  const std::string line = program_->describe(stage_->code[flight.copy.instruction].source);
  return fmt::format(
      "the DMA from {} to {} (started at {}cycle {})", sim::describe(*program_, *stage_, flight.copy.source),
      sim::describe(*program_, *stage_, flight.copy.destination), line.empty() ? "" : line + ", ", flight.started);
}

void RaceChecker::search(const Place& place, bool is_write, std::string_view action) const {
  const Extent access = extent_of(place, is_write);
  const auto races = [&](const Place& other, bool other_writes) {
    return extent_of(other, other_writes).conflicts(access) && overlap(place, other);
  };
  for (const Group& group : groups_) {
    if (std::ranges::none_of(group.hulls, [&](const Extent& hull) { return hull.conflicts(access); })) continue;
    for (const Flight& flight : group.flights) {
      if (!races(flight.copy.destination, true) && !races(flight.copy.source, false)) continue;
      fault("race: this {} {} while {} may be in flight; wait for that DMA first", action,
            sim::describe(*program_, *stage_, place), describe(flight));
    }
  }
}

void RaceChecker::started(const Copy& copy, Cycles now) {
  const Place& source = copy.source;
  const Place& destination = copy.destination;
  check(source, false, "DMA reads");
  check(destination, true, "DMA overwrites");
  if (memory_of(source) == memory_of(destination) && overlap(source, destination)) {
    fault("race: this DMA copies {} to {}, which overlap; go through another buffer",
          sim::describe(*program_, *stage_, source), sim::describe(*program_, *stage_, destination));
  }
  auto group = std::ranges::find(groups_, copy.semaphore, &Group::semaphore);
  if (group == groups_.end()) {
    group = std::ranges::find_if(groups_, [](const Group& other) { return other.flights.empty(); });
  }
  if (group == groups_.end()) group = groups_.emplace(group);
  group->semaphore = copy.semaphore;
  group->is_mixed = !group->flights.empty() && (group->is_mixed || !are_of_one_kind(group->flights.back().copy, copy));
  group->flights.push_back({copy, now, copy.signalled_bytes});

  for (const Place* place : {&source, &destination}) {
    if (!can_change(*place)) continue;
    const Extent extent = extent_of(*place, place == &destination);
    ++touches_[extent.memory];
    const auto hull = std::ranges::find_if(group->hulls, [&](const Extent& other) {
      return other.memory == extent.memory && other.is_write == extent.is_write;
    });
    if (hull == group->hulls.end()) {
      group->hulls.push_back(extent);
    } else {
      hull->begin = std::min(hull->begin, extent.begin);
      hull->end = std::max(hull->end, extent.end);
    }
  }
}

void RaceChecker::waited(int semaphore, int64_t bytes) {
  const auto group = std::ranges::find(groups_, semaphore, &Group::semaphore);
  if (group == groups_.end()) return;
  std::deque<Flight>& flights = group->flights;
  for (; group->claimed < flights.size(); ++group->claimed) {
    int64_t& unclaimed = flights[group->claimed].unclaimed;
    const int64_t taken = std::min(bytes, unclaimed);
    bytes -= taken;
    unclaimed -= taken;
    if (unclaimed > 0) break;
  }
  if (group->is_mixed && group->claimed < flights.size()) return;
  for (; group->claimed > 0; --group->claimed, flights.pop_front()) {
    for (const Place* place : {&flights.front().copy.source, &flights.front().copy.destination}) {
      touches_[memory_of(*place)] -= can_change(*place) ? 1 : 0;
    }
  }
  if (flights.empty()) group->hulls.clear();
}

const RaceChecker::Flight* RaceChecker::find_outstanding() const {
  const auto group = std::ranges::find_if(groups_, [](const Group& other) { return !other.flights.empty(); });
  return group == groups_.end() ? nullptr : &group->flights[group->claimed];
}

}  // namespace tpusim::sim
