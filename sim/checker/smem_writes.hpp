// Knows which bytes of one core's SMEM are written. Its integers have no room for a mark of uninitialised data.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/state/place.hpp"

namespace tpusim::sim {

// Each place lies inside a buffer of SMEM.
class SmemWrites {
 public:
  void reset(const Stage& stage);

  void written(const Place& place) { mark(place, true); }
  void written_anywhere(const View& view);
  void released(const Place& place) { mark(place, false); }

  // Of a place that is one element.
  [[nodiscard]] bool is_written(const Corners& element) const {
    return is_written_[element.view->index][element.first * byte_size(element.view->whole.dtype)] != 0;
  }
  // The first unwritten element, counted within the place, or -1 if all of it is written.
  [[nodiscard]] int64_t first_unwritten(const Place& place) const;

 private:
  void mark(const Place& place, bool is_written);

  std::vector<std::vector<uint8_t>> is_written_;  // by buffer and byte
};

}  // namespace tpusim::sim
