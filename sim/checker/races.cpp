#include "sim/checker/races.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "support/error.hpp"

namespace tpusim::sim {
namespace {

bool are_of_one_kind(const RaceChecker::Flight& one, const RaceChecker::Flight& other) {
  const auto kind = [](const RaceChecker::Flight& flight) {
    return std::pair(flight.source.view->space == Space::hbm, flight.destination.view->space == Space::hbm);
  };
  return kind(one) == kind(other);
}

}  // namespace

void RaceChecker::reset(const Program& program, const Stage& stage, std::span<const TensorUse> uses) {
  *this = {};
  program_ = &program;
  stage_ = &stage;
  uses_ = uses;
  buffer_count_ = stage.buffers.size();
  hulls_.resize(buffer_count_ + uses.size());
}

std::string RaceChecker::describe(const Flight& flight) const {
  const std::string line = program_->describe(stage_->code[flight.instruction].source);
  return fmt::format(
      "the DMA from {} to {} (started at {}cycle {})", sim::describe(*program_, *stage_, flight.source.place()),
      sim::describe(*program_, *stage_, flight.destination.place()), line.empty() ? "" : line + ", ", flight.started);
}

void RaceChecker::add_to_index(const Flight& flight) {
  ++indexed_;
  for (const Corners* end : {&flight.source, &flight.destination}) {
    if (!can_change(*end->view)) continue;
    const bool is_write = end == &flight.destination;
    index_[memory_of(*end->view)][is_write ? 1 : 0].insert({end->place(), flight.semaphore, flight.serial});
  }
}

bool RaceChecker::is_in_index(const Place& place, bool is_write) {
  if (index_.empty()) {
    index_.resize(hulls_.size());
    indexed_ = 0;
    for (const int semaphore : busy_) {
      const Group& group = groups_[semaphore];
      for (const Flight& flight : std::span(group.flights).subspan(group.ended)) add_to_index(flight);
    }
  }
  const PlaceIndex::IsOver is_over = [this](const PlaceIndex::Entry& entry) {
    return entry.serial <= groups_[entry.semaphore].last_ended;
  };
  auto& [reads, writes] = index_[memory_of(*place.view)];
  return writes.overlaps(place, is_over) || (is_write && reads.overlaps(place, is_over));
}

void RaceChecker::search(const Corners& corners, const Extent& access, std::string_view action) {
  if (in_flight_ > few && !is_in_index(corners.place(), access.is_write)) return;
  const auto races = [&](const Corners& other, bool other_writes) {
    return memory_of(*other.view) == memory_of(*corners.view) && extent_of(other, other_writes).conflicts(access) &&
           overlap(corners.place(), other.place());
  };
  for (const int semaphore : busy_) {
    const Group& group = groups_[semaphore];
    for (const Flight& flight : std::span(group.flights).subspan(group.ended)) {
      if (!races(flight.destination, true) && !races(flight.source, false)) continue;
      fault("race: this {} {} while {} may be in flight; wait for that DMA first", action,
            sim::describe(*program_, *stage_, corners.place()), describe(flight));
    }
  }
}

inline void RaceChecker::cover(int semaphore, const Corners& place, bool is_write) {
  const size_t memory = memory_of(*place.view);
  const Extent extent = extent_of(place, is_write);
  std::vector<HullPosition>& owned = groups_[semaphore].hulls;
  for (const HullPosition& at : owned) {
    if (at.memory != memory || at.is_write != is_write) continue;
    Hull& hull = hulls_[memory][at.position];
    hull.begin = std::min(hull.begin, extent.begin);
    hull.end = std::max(hull.end, extent.end);
    return;
  }
  owned.push_back({memory, is_write, hulls_[memory].size()});
  hulls_[memory].push_back({extent, semaphore});
}

void RaceChecker::drop_hulls(Group& group) {
  for (const HullPosition& gone : group.hulls) {
    std::vector<Hull>& hulls = hulls_[gone.memory];
    const Hull& moved = hulls[gone.position] = hulls.back();
    for (HullPosition& at : groups_[moved.semaphore].hulls) {
      if (at.memory == gone.memory && at.is_write == moved.is_write) at.position = gone.position;
    }
    hulls.pop_back();
  }
  group.hulls.clear();
}

void RaceChecker::check_ends_apart(const Flight& flight) const {
  const Place source = flight.source.place();
  const Place destination = flight.destination.place();
  if (!overlap(source, destination)) return;
  fault("race: this DMA copies {} to {}, which overlap; go through another buffer",
        sim::describe(*program_, *stage_, source), sim::describe(*program_, *stage_, destination));
}

void RaceChecker::started(const Flight& flight) {
  streak_.semaphore = -1;
  const bool source_can_change = can_change(*flight.source.view);
  if (source_can_change) check(flight.source, false, "DMA reads");
  check(flight.destination, true, "DMA overwrites");
  if (source_can_change && memory_of(*flight.source.view) == memory_of(*flight.destination.view))
    check_ends_apart(flight);

  if (flight.semaphore >= std::ssize(groups_)) groups_.resize(flight.semaphore + 1);
  Group& group = groups_[flight.semaphore];
  if (group.flights.empty()) {
    group.busy_position = busy_.size();
    group.is_mixed = false;
    busy_.push_back(flight.semaphore);
  } else if (!are_of_one_kind(group.flights.back(), flight)) {
    group.is_mixed = true;
  }
  add(group, flight);
  if (!index_.empty()) add_to_index(group.flights.back());
  if (source_can_change) cover(flight.semaphore, flight.source, false);
  cover(flight.semaphore, flight.destination, true);
}

void RaceChecker::begin_streak(Flight flight) {
  started(flight);
  const int buffer = flight.destination.view->index;
  const std::vector<Hull>& hulls = hulls_[buffer];
  if (can_change(*flight.source.view) || hulls.size() > few) return;
  const auto own = std::ranges::find_if(
      hulls, [&](const Hull& hull) { return hull.semaphore == flight.semaphore && hull.is_write; });
  streak_ = {flight.semaphore, flight.source.view->index, buffer, static_cast<size_t>(own - hulls.begin()), own->end,
             INT64_MAX};
  for (const Hull& hull : hulls) {
    if (hull.end > own->end) streak_.free_end = std::min(streak_.free_end, hull.begin);
  }
}

void RaceChecker::waited(int semaphore, int64_t bytes) {
  streak_.semaphore = -1;
  if (semaphore >= std::ssize(groups_) || groups_[semaphore].flights.empty()) return;
  Group& group = groups_[semaphore];
  std::vector<Flight>& flights = group.flights;
  for (; group.claimed < flights.size(); ++group.claimed) {
    int64_t& unclaimed = flights[group.claimed].unclaimed;
    const int64_t taken = std::min(bytes, unclaimed);
    bytes -= taken;
    unclaimed -= taken;
    if (unclaimed > 0) break;
  }
  if (group.claimed == group.ended || (group.is_mixed && group.claimed < flights.size())) return;
  in_flight_ -= group.claimed - group.ended;
  group.ended = group.claimed;
  group.last_ended = flights[group.ended - 1].serial;

  // The index is cleared only when most of its DMAs have ended, so the amortised cost of a DMA is constant.
  if (indexed_ > 2 * in_flight_) index_.clear();
  if (2 * group.ended < flights.size()) return;
  flights.erase(flights.begin(), flights.begin() + static_cast<ptrdiff_t>(group.ended));
  group.ended = group.claimed = 0;
  if (!flights.empty()) return;
  drop_hulls(group);
  groups_[busy_.back()].busy_position = group.busy_position;
  busy_[group.busy_position] = busy_.back();
  busy_.pop_back();
}

void RaceChecker::summarise(const std::vector<bool>& hides_addresses, std::vector<int64_t>& summary) const {
  std::vector<int> semaphores = busy_;
  std::sort(semaphores.begin(), semaphores.end());
  for (const int semaphore : semaphores) {
    const Group& group = groups_[semaphore];
    for (const Flight& flight : std::span(group.flights).subspan(group.ended)) {
      summary.insert(summary.end(), {semaphore, group.is_mixed ? 1 : 0, flight.instruction, flight.unclaimed});
      for (const Corners& end : {flight.source, flight.destination}) {
        const bool is_hidden = end.view->space == Space::hbm && hides_addresses[end.view->index];
        summary.insert(summary.end(), {is_hidden ? 0 : end.first, end.last - end.first});
      }
    }
  }
}

const RaceChecker::Flight* RaceChecker::find_outstanding() const {
  if (busy_.empty()) return nullptr;
  const Group& group = groups_[busy_.front()];
  return &group.flights[group.claimed];
}

}  // namespace tpusim::sim
