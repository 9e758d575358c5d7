// Finds accesses that race with a DMA. A DMA counts as in flight until the kernel has waited for it, however early it
// ended, so a race shows whatever the timing.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "isa/program.hpp"
#include "sim/state/copy.hpp"

namespace tpusim::sim {

class RaceChecker {
 public:
  struct Flight {
    Copy copy;
    Cycles started = 0;
    int64_t unclaimed = 0;  // the bytes that no wait has taken
  };

  void reset(const Program& program, const Stage& stage);

  // `action` is a verb such as "reads".
  void check(const Place& place, bool is_write, std::string_view action) const {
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

  // The DMAs of one semaphore. Their hulls rule most accesses out at once.
  struct Group {
    int semaphore = -1;
    bool is_mixed = false;
    size_t ended = 0;    // how many of the flights are known to be over
    size_t claimed = 0;  // how many have no bytes left to take
    std::vector<Flight> flights;
    std::vector<Extent> hulls;
  };

  [[nodiscard]] size_t memory_of(const Place& place) const {
    return place.view->index + (place.view->space == Space::hbm ? stage_->buffers.size() : 0);
  }
  [[nodiscard]] Extent extent_of(const Place& place, bool is_write) const {
    const int element = byte_size(place.view->whole.dtype);
    return {memory_of(place), is_write, place.first_element() * element, (place.last_element() + 1) * element};
  }
  [[nodiscard]] bool can_change(const Place& place) const;
  void search(const Place& place, const Extent& access, std::string_view action) const;
  void search_flights(const Group& group, const Place& place, const Extent& access, std::string_view action) const;
  Group& group_of(int semaphore);
  void cover(Group& group, const Extent& extent);

  const Program* program_ = nullptr;
  const Stage* stage_ = nullptr;
  std::vector<Group> groups_;  // an empty one is free for another semaphore
  std::vector<int> touches_;   // by buffer, then tensor: how many hulls it has
};

}  // namespace tpusim::sim
