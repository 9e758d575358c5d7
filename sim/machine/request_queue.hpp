// HBM's reads, or its writes, in the order of their arrival.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "sim/machine/interfaces.hpp"

namespace tpusim::sim {

// Times are fractions of a cycle, or a stream of small transfers would lose bandwidth to rounding.
struct Request {
  double arrival = 0;
  double work = 0;  // the cycles that it still needs the whole memory for
  Payload* payload = nullptr;
  int64_t order = 0;  // breaks ties
};

// Its sources are the chip's cores, and its links. A small request does not overtake an earlier one of its source.
class RequestQueue {
 public:
  [[nodiscard]] bool empty() const { return front_ == nullptr; }
  [[nodiscard]] Request& front() const { return *front_; }
  [[nodiscard]] int source_of_front() const { return source_; }

  // Returns whether it goes to the front.
  bool push(int source, double arrival, double work, Payload& payload) {
    Line& line = lines_[source];
    line.latest_arrival = std::max(line.latest_arrival, arrival);
    const size_t length = line.end - line.begin;
    const bool is_full = length > line.mask;
    if (is_full) line.grow();
    line.at(line.end++) = {line.latest_arrival, work, &payload, ++pushed_};
    if (length > 0 && !is_full) return false;
    sources_ = std::max(sources_, source + 1);
    find_front();
    return front_->order == pushed_;
  }
  void pop() {
    ++lines_[source_].begin;
    find_front();
  }

 private:
  // A ring buffer, whose size is a power of two.
  struct Line {
    std::vector<Request> ring = std::vector<Request>(1);
    size_t mask = 0;
    size_t begin = 0;
    size_t end = 0;
    double latest_arrival = 0;

    Request& at(size_t index) { return ring[index & mask]; }
    // With two copies of the ring, each request is where the wider mask looks for it.
    void grow() {
      ring.resize(2 * (mask + 1));
      std::copy_n(ring.begin(), mask + 1, ring.begin() + static_cast<ptrdiff_t>(mask + 1));
      mask = ring.size() - 1;
    }
  };

  void find_front() {
    front_ = nullptr;
    for (int source = 0; source < sources_; ++source) {
      Line& line = lines_[source];
      if (line.begin == line.end) continue;
      Request& first = line.at(line.begin);
      if (front_ != nullptr && std::pair(front_->arrival, front_->order) < std::pair(first.arrival, first.order))
        continue;
      front_ = &first;
      source_ = source;
    }
  }

  std::array<Line, max_cores + 1> lines_;
  int sources_ = 0;  // up to the last that has been used
  Request* front_ = nullptr;
  int source_ = 0;
  int64_t pushed_ = 0;
};

}  // namespace tpusim::sim
