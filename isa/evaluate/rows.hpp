// Cuts a walk over a tile into long rows, so that the innermost loop is a plain one that vectorises.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "isa/type.hpp"

namespace tpusim {

// How many words apart a source's elements lie, along each axis of the result.
using Strides = std::array<int64_t, max_rank>;

// Of a dense tile broadcast to `rank` axes: 0 along each axis that it repeats.
inline Strides strides_of(const Shape& shape, size_t rank) {
  Strides strides{};
  int64_t stride = 1;
  for (size_t back = 1; back <= shape.size(); ++back) {
    const int64_t size = shape[shape.size() - back];
    strides[rank - back] = size == 1 ? 0 : stride;
    stride *= size;
  }
  return strides;
}

template <size_t Sources>
class Rows {
 public:
  using Offsets = std::array<int64_t, Sources>;

  // Merges neighbouring axes wherever every source crosses them at one pace.
  Rows(const Shape& shape, const std::array<Strides, Sources>& strides) {
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (shape[axis] == 1) continue;
      Axis next{.size = shape[axis]};
      for (size_t source = 0; source < Sources; ++source) next.strides[source] = strides[source][axis];
      if (rank_ > 0 && axes_[rank_ - 1].continues_into(next)) {
        axes_[rank_ - 1].size *= next.size;
      } else {
        axes_[rank_++] = next;
      }
    }
  }

  [[nodiscard]] int64_t length() const { return axes_[0].size; }
  [[nodiscard]] int64_t stride(size_t source) const { return axes_[0].strides[source]; }

  // Calls `visit(the row's offset in the dense result, its offset in each source)`.
  template <typename Visit>
  void for_each(Visit visit) const {
    Strides index{};
    Offsets offsets{};
    for (int64_t first = 0;; first += length()) {
      visit(first, offsets);
      size_t axis = 1;
      for (; axis < rank_ && ++index[axis] == axes_[axis].size; ++axis) {
        axes_[axis].advance(offsets, 1 - index[axis]);
        index[axis] = 0;
      }
      if (axis >= rank_) return;
      axes_[axis].advance(offsets, 1);
    }
  }

 private:
  struct Axis {
    int64_t size = 1;
    Offsets strides{};

    void advance(Offsets& offsets, int64_t places) const {
      for (size_t source = 0; source < Sources; ++source) offsets[source] += places * strides[source];
    }
    [[nodiscard]] bool continues_into(const Axis& outer) const {
      Offsets end{};
      advance(end, size);
      return end == outer.strides;
    }
  };

  std::array<Axis, max_rank> axes_;  // innermost first
  size_t rank_ = 0;
};

// A shape as the elements before one axis, along it, and after it.
struct AroundAxis {
  int64_t outer = 1;
  int64_t size = 1;
  int64_t inner = 1;

  AroundAxis(const Shape& shape, int64_t axis) : size(shape[axis]) {
    for (int64_t before = 0; before < axis; ++before) outer *= shape[before];
    for (size_t after = axis + 1; after < shape.size(); ++after) inner *= shape[after];
  }
};

}  // namespace tpusim
