#include "sim/checker/races.hpp"

#include <algorithm>

#include "isa/error.hpp"

namespace tpusim::sim {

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
  const std::string line = program_->describe(stage_->code[flight.instruction].source);
  return fmt::format("the DMA from {} to {}{}", sim::describe(*program_, *stage_, flight.source),
                     sim::describe(*program_, *stage_, flight.destination),
                     line.empty() ? "" : " (started at " + line + ")");
}

void RaceChecker::search(const Place& place, bool is_write, std::string_view action) const {
  const Extent access = extent_of(place, is_write);
  const auto races = [&](const Place& other, bool other_writes) {
    return extent_of(other, other_writes).conflicts(access) && overlap(place, other);
  };
  for (const Group& group : groups_) {
    if (std::ranges::none_of(group.hulls, [&](const Extent& hull) { return hull.conflicts(access); })) continue;
    for (const Flight& flight : group.flights) {
      if (!races(flight.destination, true) && !races(flight.source, false)) continue;
      fault("race: this {} {} while {} may be in flight; wait for that DMA first", action,
            sim::describe(*program_, *stage_, place), describe(flight));
    }
  }
}

void RaceChecker::started(int semaphore, const Place& source, const Place& destination, int64_t bytes,
                          int instruction) {
  check(source, false, "DMA reads");
  check(destination, true, "DMA overwrites");
  auto group = std::ranges::find(groups_, semaphore, &Group::semaphore);
  if (group == groups_.end())
    group = std::ranges::find_if(groups_, [](const Group& other) { return other.flights.empty(); });
  if (group == groups_.end()) group = groups_.emplace(group);
  group->semaphore = semaphore;
  group->flights.push_back({source, destination, bytes, instruction});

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
  for (; !group->flights.empty(); group->flights.pop_front()) {
    Flight& flight = group->flights.front();
    const int64_t taken = std::min(bytes, flight.bytes);
    bytes -= taken;
    flight.bytes -= taken;
    if (flight.bytes > 0) return;
    for (const Place* place : {&flight.source, &flight.destination})
      touches_[memory_of(*place)] -= can_change(*place) ? 1 : 0;
  }
  group->hulls.clear();
}

void RaceChecker::check_all_waited() const {
  for (const Group& group : groups_) {
    if (group.flights.empty()) continue;
    const View& semaphore = std::get<View>(stage_->code[group.flights.front().instruction].operands.back());
    fault("the kernel ends with {} outstanding: nothing waited for {} of its bytes on the semaphore {}",
          describe(group.flights.front()), group.flights.front().bytes, program_->name_of(*stage_, semaphore));
  }
}

}  // namespace tpusim::sim
