// A view with its run-time indices filled in: which bytes of which buffer an access touches.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "isa/program.hpp"
#include "sim/events.hpp"

namespace tpusim::sim {

// Its view must outlive it.
struct Place {
  const View* view = nullptr;
  Box box;

  [[nodiscard]] int64_t elements() const {
    int64_t count = 1;
    for (int axis = 0; axis < box.rank; ++axis) count *= box.size[axis];
    return count;
  }
  [[nodiscard]] int64_t bytes() const { return chip_bytes(view->whole.dtype, elements()); }
  [[nodiscard]] int64_t host_bytes() const { return elements() * byte_size(view->whole.dtype); }
  // The index of its first element in the whole buffer, in row-major order.
  [[nodiscard]] int64_t first_element() const {
    int64_t flat = 0;
    for (int axis = 0; axis < box.rank; ++axis) flat = flat * view->whole.shape[axis] + box.start[axis];
    return flat;
  }
  [[nodiscard]] int64_t last_element() const {
    int64_t flat = 0;
    for (int axis = 0; axis < box.rank; ++axis) {
      flat = flat * view->whole.shape[axis] + box.start[axis] + (box.size[axis] - 1) * view->ranges[axis].step;
    }
    return flat;
  }
  [[nodiscard]] bool is_inside() const {
    for (int axis = 0; axis < box.rank; ++axis) {
      const Range& range = view->ranges[axis];
      const int64_t last = box.start[axis] + (int64_t{box.size[axis]} - 1) * range.step;
      if (box.start[axis] < 0 || box.size[axis] < 0 || box.size[axis] > range.size || last >= view->whole.shape[axis])
        return false;
    }
    return true;
  }
};

// A place in brief: the indices of its first and last elements. It is inside its buffer, and not empty.
struct Corners {
  const View* view = nullptr;
  int64_t first = 0;
  int64_t last = 0;

  [[nodiscard]] Place place() const;
};

inline Corners corners_of(const Place& place) { return {place.view, place.first_element(), place.last_element()}; }

// The place may lie outside its buffer.
inline Place locate(const View& view, std::span<const int32_t> scalars) {
  Place place{&view, {static_cast<int>(view.ranges.size())}};
  for (int axis = 0; axis < place.box.rank; ++axis) {
    const Range& range = view.ranges[axis];
    place.box.start[axis] = static_cast<int32_t>(range.offset + (range.base ? scalars[range.base->id] : 0));
    place.box.size[axis] = range.count ? scalars[range.count->id] : static_cast<int32_t>(range.size);
  }
  return place;
}

// "k[1, 0:512, 0:128]"
std::string describe(const Program& program, const Stage& stage, const Place& place);
// Faults, naming `action`, unless the place is inside its buffer.
void check_bounds(const Program& program, const Stage& stage, const Place& place, std::string_view action);

// How many separate pieces of HBM it is. HBM holds whole memory tiles of 8 x 128, a row of them after another.
int64_t count_pieces(const Place& place);

// Walks the contiguous runs of a place, in rising order. They count the bytes of a host array of the view's type.
class Runs {
 public:
  explicit Runs(const Place& place);

  [[nodiscard]] bool done() const { return left_ == 0; }
  [[nodiscard]] int64_t offset() const { return offset_; }
  [[nodiscard]] int64_t bytes() const { return bytes_; }
  void next();

 private:
  struct Loop {
    int64_t count = 0;
    int64_t stride = 0;
    int64_t index = 0;
  };
  std::array<Loop, max_rank> loops_{};  // the innermost first
  int depth_ = 0;
  int64_t offset_ = 0;
  int64_t bytes_ = 0;
  int64_t left_ = 1;
};

bool overlap(const Place& one, const Place& other);

}  // namespace tpusim::sim
