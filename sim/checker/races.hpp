// Finds accesses that race with a DMA. A DMA counts as in flight until the kernel has waited for it, however early it
// ended, so a race shows whatever the timing.
#pragma once

#include <cstdint>
#include <deque>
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
    if (touches_[memory_of(place)] > 0) search(place, is_write, action);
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
    size_t claimed = 0;  // how many of the flights have no bytes left to take
    std::deque<Flight> flights;
    std::vector<Extent> hulls;
  };

  [[nodiscard]] size_t memory_of(const Place& place) const {
    return place.view->index + (place.view->space == Space::hbm ? stage_->buffers.size() : 0);
  }
  [[nodiscard]] bool can_change(const Place& place) const;
  [[nodiscard]] Extent extent_of(const Place& place, bool is_write) const;
  void search(const Place& place, bool is_write, std::string_view action) const;

  const Program* program_ = nullptr;
  const Stage* stage_ = nullptr;
  std::vector<Group> groups_;  // an empty one is free for another semaphore
  std::vector<int> touches_;   // by buffer, then tensor: how many DMAs in flight use it
};

}  // namespace tpusim::sim
