// The reservation table of one systolic array. It holds one square of weights at a time, from the first row that it
// takes to the last. The next square is pushed into a staging buffer meanwhile.
#pragma once

#include <algorithm>
#include <vector>

namespace tpusim::sim {

// What a square of weights needs of an array. Times are in cycles.
struct Demand {
  double weights_ready = 0;
  double push = 0;
  double first_row_ready = 0;
  double feed = 0;          // for all its rows, back to back
  double earliest_end = 0;  // which its late rows allow
};

struct Booking {
  double push = 0;
  double start = 0;  // when the weights are latched, which frees the staging buffer
  double end = 0;
};

class ArrayCalendar {
 public:
  // The first booking that fits, which may be in a gap between earlier ones.
  [[nodiscard]] Booking offer(const Demand& demand) const {
    auto next = std::ranges::upper_bound(bookings_, demand.weights_ready, {}, &Booking::start);
    for (;; ++next) {
      const Booking before = next == bookings_.begin() ? Booking() : *std::prev(next);
      const double pushed = std::max(demand.weights_ready, before.start) + demand.push;
      const double start = std::max({pushed, before.end, demand.first_row_ready});
      const Booking booking{demand.push, start, std::max(start + demand.feed, demand.earliest_end)};
      if (next == bookings_.end() || std::max(booking.end, start + next->push) <= next->start) return booking;
    }
  }

  void book(const Booking& booking) {
    bookings_.insert(std::ranges::upper_bound(bookings_, booking.start, {}, &Booking::start), booking);
  }

 private:
  std::vector<Booking> bookings_;  // in order of time
};

}  // namespace tpusim::sim
