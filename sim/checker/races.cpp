#include "sim/checker/races.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "support/error.hpp"

namespace tpusim::sim {
namespace {

// Up to this many DMAs or semaphores, visiting each is quicker than keeping an index.
constexpr int64_t few = 32;

bool are_of_one_kind(const Copy& one, const Copy& other) {
  const auto kind = [](const Copy& copy) {
    return std::pair(copy.source.view->space == Space::hbm, copy.destination.view->space == Space::hbm);
  };
  return kind(one) == kind(other);
}

}  // namespace

void RaceChecker::reset(const Program& program, const Stage& stage) {
  *this = {};
  program_ = &program;
  stage_ = &stage;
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

void RaceChecker::add_to_index(const Flight& flight) {
  ++indexed_;
  for (const Place* place : {&flight.copy.source, &flight.copy.destination}) {
    if (!can_change(*place)) continue;
    const bool is_write = place == &flight.copy.destination;
    index_[memory_of(*place)][is_write ? 1 : 0].insert({*place, flight.copy.semaphore, flight.serial});
  }
}

bool RaceChecker::may_race(const Place& place, const Extent& access) {
  const auto touches_hull = [&](int semaphore) {
    return std::ranges::any_of(groups_[semaphore].hulls, [&](const Extent& hull) { return hull.conflicts(access); });
  };
  if (std::ssize(busy_) <= few && std::ranges::none_of(busy_, touches_hull)) return false;
  if (in_flight_ <= few) return true;
  if (index_.empty()) {
    index_.resize(touches_.size());
    indexed_ = 0;
    for (const int semaphore : busy_) {
      const Group& group = groups_[semaphore];
      for (const Flight& flight : std::span(group.flights).subspan(group.ended)) add_to_index(flight);
    }
  }
  const PlaceIndex::IsOver is_over = [this](const PlaceIndex::Entry& entry) {
    return entry.serial <= groups_[entry.semaphore].last_ended;
  };
  auto& [reads, writes] = index_[access.memory];
  return writes.overlaps(place, is_over) || (access.is_write && reads.overlaps(place, is_over));
}

void RaceChecker::search(const Place& place, const Extent& access, std::string_view action) {
  if (!may_race(place, access)) return;
  for (const int semaphore : busy_) search_flights(groups_[semaphore], place, access, action);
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
  if (copy.semaphore >= std::ssize(groups_)) groups_.resize(copy.semaphore + 1);
  Group& group = groups_[copy.semaphore];
  if (group.flights.empty()) {
    group.busy_position = busy_.size();
    busy_.push_back(copy.semaphore);
  }
  group.is_mixed = !group.flights.empty() && (group.is_mixed || !are_of_one_kind(group.flights.back().copy, copy));
  group.flights.push_back({copy, now, copy.signalled_bytes, ++started_});
  ++in_flight_;
  if (!index_.empty()) add_to_index(group.flights.back());
  if (can_change(source)) cover(group, extent_of(source, false));
  if (can_change(destination)) cover(group, written);
}

void RaceChecker::waited(int semaphore, int64_t bytes) {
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
  in_flight_ -= static_cast<int64_t>(group.claimed - group.ended);
  group.ended = group.claimed;
  group.last_ended = flights[group.ended - 1].serial;

  // The index is cleared only when most of its DMAs have ended, so the amortised cost of a DMA is constant.
  if (indexed_ > 2 * in_flight_) index_.clear();
  if (2 * group.ended < flights.size()) return;
  flights.erase(flights.begin(), flights.begin() + static_cast<ptrdiff_t>(group.ended));
  group.ended = group.claimed = 0;
  if (!flights.empty()) return;
  for (const Extent& hull : group.hulls) --touches_[hull.memory];
  group.hulls.clear();
  groups_[busy_.back()].busy_position = group.busy_position;
  busy_[group.busy_position] = busy_.back();
  busy_.pop_back();
}

const RaceChecker::Flight* RaceChecker::find_outstanding() const {
  if (busy_.empty()) return nullptr;
  const Group& group = groups_[busy_.front()];
  return &group.flights[group.claimed];
}

}  // namespace tpusim::sim
