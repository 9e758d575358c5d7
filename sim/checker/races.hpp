// Finds accesses that race with a DMA. A DMA counts as in flight until the kernel has waited for it, however early it
// ended, so a race shows whatever the timing.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "isa/program.hpp"
#include "sim/checker/place_index.hpp"
#include "sim/checker/tensor_uses.hpp"
#include "sim/events.hpp"

namespace tpusim::sim {

class RaceChecker {
 public:
  struct Flight {
    Corners source;
    Corners destination;
    int instruction = 0;
    int semaphore = 0;
    Cycles started = 0;
    int64_t unclaimed = 0;  // the bytes that no wait has taken
    int64_t serial = 0;     // from 1, in the order that they started
  };

  // All must outlive the checks that follow.
  void reset(const Program& program, const Stage& stage, std::span<const TensorUse> uses);

  // `action` is a verb such as "reads".
  void check(const Corners& place, bool is_write, std::string_view action) {
    const size_t memory = memory_of(*place.view);
    if (hulls_[memory].empty()) return;
    const Extent access = extent_of(place, is_write);
    if (hulls_[memory].size() > few || touches_hull(memory, access)) search(place, access, action);
  }
  // It gives the flight its serial.
  void started(const Flight& flight);
  // The same for a DMA from HBM to VMEM. Pages are fetched by the dozen into rising places, which takes no search.
  [[gnu::always_inline]] void started_fetch(const Flight& flight) {
    const Extent written = extent_of(flight.destination, true);
    const bool is_alike = flight.semaphore == streak_.semaphore && flight.source.view->index == streak_.tensor &&
                          flight.destination.view->index == streak_.buffer;
    if (!is_alike || written.begin < streak_.free_begin || written.end > streak_.free_end || !index_.empty())
        [[unlikely]]
      return begin_streak(flight);
    hulls_[streak_.buffer][streak_.hull].end = streak_.free_begin = written.end;
    add(groups_[flight.semaphore], flight);
  }
  // DMAs of one kind end in order, so the semaphore's oldest are the ones that were waited for. Where reads, writes and
  // local copies share a semaphore, none is known to have ended until all have.
  void waited(int semaphore, int64_t bytes);
  // A DMA that was never waited for, or null.
  [[nodiscard]] const Flight* find_outstanding() const;
  [[nodiscard]] std::string describe(const Flight& flight) const;

  // Appends all that later verdicts depend on, but for the addresses in tensors that `hides_addresses` marks.
  void summarise(const std::vector<bool>& hides_addresses, std::vector<int64_t>& summary) const;

 private:
  // Up to this many DMAs or hulls, visiting each is quicker than keeping an index.
  static constexpr size_t few = 32;

  // In bits.
  struct Extent {
    bool is_write = false;
    int64_t begin = 0;
    int64_t end = 0;

    [[nodiscard]] bool conflicts(const Extent& other) const {
      return begin < other.end && other.begin < end && (is_write || other.is_write);
    }
  };
  // A bound around what one semaphore's DMAs read or write in one memory, which rules most accesses out at once.
  struct Hull : Extent {
    int semaphore = 0;
  };
  struct HullPosition {
    size_t memory = 0;
    bool is_write = false;
    size_t position = 0;  // in `hulls_[memory]`
  };

  // The DMAs of one semaphore.
  struct Group {
    size_t busy_position = 0;  // in `busy_`, while it has flights
    bool is_mixed = false;
    int64_t last_ended = 0;  // a flight's serial
    size_t ended = 0;        // how many of the flights are known to be over
    size_t claimed = 0;      // how many have no bytes left to take
    std::vector<Flight> flights;
    std::vector<HullPosition> hulls;
  };

  // Of the last DMA, if it was a fetch from a tensor that cannot change, and nothing has been waited for since.
  struct Streak {
    int semaphore = -1;
    int tensor = 0;
    int buffer = 0;
    size_t hull = 0;  // its position
    // No DMA touches the bits from the end of that hull to the next.
    int64_t free_begin = 0;
    int64_t free_end = 0;
  };

  [[gnu::always_inline]] void add(Group& group, const Flight& flight) {
    group.flights.emplace_back(flight).serial = ++started_;
    ++in_flight_;
  }
  void begin_streak(Flight flight);
  [[nodiscard]] size_t memory_of(const View& view) const {
    return view.index + (view.space == Space::hbm ? buffer_count_ : 0);
  }
  static Extent extent_of(const Corners& place, bool is_write) {
    const int element = bit_size(place.view->whole.dtype);
    return {is_write, place.first * element, (place.last + 1) * element};
  }
  [[nodiscard]] bool can_change(const View& view) const {
    return view.space != Space::hbm || uses_[view.index].is_written;
  }
  [[nodiscard]] bool touches_hull(size_t memory, const Extent& access) const {
    for (const Hull& hull : hulls_[memory]) {
      if (hull.conflicts(access)) return true;
    }
    return false;
  }
  void search(const Corners& corners, const Extent& access, std::string_view action);
  bool is_in_index(const Place& place, bool is_write);
  void add_to_index(const Flight& flight);
  void check_ends_apart(const Flight& flight) const;
  void cover(int semaphore, const Corners& place, bool is_write);
  void drop_hulls(Group& group);

  const Program* program_ = nullptr;
  const Stage* stage_ = nullptr;
  std::span<const TensorUse> uses_;
  size_t buffer_count_ = 0;
  std::vector<Group> groups_;             // by semaphore
  std::vector<int> busy_;                 // the semaphores that have flights
  std::vector<std::vector<Hull>> hulls_;  // by memory: the buffers, and then the tensors
  int64_t started_ = 0;
  size_t in_flight_ = 0;
  Streak streak_;

  // By memory, its reads and its writes. It is built when a search would be long, and is empty until then.
  std::vector<std::array<PlaceIndex, 2>> index_;
  size_t indexed_ = 0;  // flights, with those that have ended since
};

}  // namespace tpusim::sim
