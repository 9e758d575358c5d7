// Finds accesses that race with a DMA. A DMA counts as in flight until the kernel has waited for it, however early it
// ended, so a race shows whatever the timing.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "isa/program.hpp"
#include "sim/checker/place_index.hpp"
#include "sim/state/copy.hpp"

namespace tpusim::sim {

class RaceChecker {
 public:
  struct Flight {
    Copy copy;
    Cycles started = 0;
    int64_t unclaimed = 0;  // the bytes that no wait has taken
    int64_t serial = 0;     // from 1, in the order that they started
  };

  // Both must outlive the checks that follow.
  void reset(const Program& program, const Stage& stage);

  // `action` is a verb such as "reads".
  void check(const Place& place, bool is_write, std::string_view action) {
    if (touches_[memory_of(place)] > 0) search(place, extent_of(place, is_write), action);
  }
  void started(const Copy& copy, Cycles now);
  // DMAs of one kind end in order, so the semaphore's oldest are the ones that were waited for. Where reads, writes and
  // local copies share a semaphore, none is known to have ended until all have.
  void waited(int semaphore, int64_t bytes);
  // A DMA that was never waited for, or null.
  [[nodiscard]] const Flight* find_outstanding() const;
  [[nodiscard]] std::string describe(const Flight& flight) const;

 private:
  struct Extent {
    size_t memory = 0;
    bool is_write = false;
    int64_t begin = 0;
    int64_t end = 0;

    [[nodiscard]] bool conflicts(const Extent& other) const {
      return memory == other.memory && (is_write || other.is_write) && begin < other.end && other.begin < end;
    }
  };

  // The DMAs of one semaphore. A hull is a bound around what they touch, which rules most accesses out at once.
  struct Group {
    size_t busy_position = 0;  // in `busy_`, while it has flights
    bool is_mixed = false;
    int64_t last_ended = 0;  // a flight's serial
    size_t ended = 0;        // how many of the flights are known to be over
    size_t claimed = 0;      // how many have no bytes left to take
    std::vector<Flight> flights;
    std::vector<Extent> hulls;
  };

  [[nodiscard]] size_t memory_of(const Place& place) const {
    return place.view->index + (place.view->space == Space::hbm ? stage_->buffers.size() : 0);
  }
  [[nodiscard]] Extent extent_of(const Place& place, bool is_write) const {
    const int element = bit_size(place.view->whole.dtype);
    return {memory_of(place), is_write, place.first_element() * element, (place.last_element() + 1) * element};
  }
  [[nodiscard]] bool can_change(const Place& place) const;
  void search(const Place& place, const Extent& access, std::string_view action);
  bool may_race(const Place& place, const Extent& access);
  void add_to_index(const Flight& flight);
  void search_flights(const Group& group, const Place& place, const Extent& access, std::string_view action) const;
  void cover(Group& group, const Extent& extent);

  const Program* program_ = nullptr;
  const Stage* stage_ = nullptr;
  std::vector<Group> groups_;  // by semaphore
  std::vector<int> busy_;      // the semaphores that have flights
  std::vector<int> touches_;   // by buffer, then tensor: how many hulls it has
  int64_t started_ = 0;
  int64_t in_flight_ = 0;

  // By memory, its reads and its writes. It is built when a search would be long, and is empty until then.
  std::vector<std::array<PlaceIndex, 2>> index_;
  int64_t indexed_ = 0;  // flights, with those that have ended since
};

}  // namespace tpusim::sim
