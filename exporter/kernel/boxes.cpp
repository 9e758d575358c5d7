#include "exporter/kernel/boxes.hpp"

#include <algorithm>
#include <span>

namespace tpusim::exporter {
namespace {

Cut cut_of(const Range& range) {
  Cut cut{{}, range.offset, range.size, range.step, range.squeezed, range.count};
  if (range.base) cut.terms.emplace_back(*range.base, 1);
  return cut;
}

std::vector<size_t> long_axes(const Shape& shape) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  return axes;
}

// What the view takes of these neighbouring axes, as one stretch of their elements.
std::optional<Cut> flattened(const View& view, std::span<const size_t> axes) {
  Cut flat;
  for (const size_t axis : axes) {
    const Range& range = view.ranges[axis];
    const int64_t length = view.whole.shape[axis];
    if (range.count || (range.size > 1 && range.step > 1) || (flat.size > 1 && range.size < length))
      return std::nullopt;
    for (auto& term : flat.terms) term.second *= length;
    if (range.base) flat.terms.emplace_back(*range.base, 1);
    flat.offset = flat.offset * length + range.offset;
    flat.size *= range.size;
  }
  return flat;
}

// Cuts these neighbouring axes of `box` so that they give the stretch `flat`.
bool spread(Cut flat, const Shape& shape, std::span<const size_t> axes, Box& box) {
  int64_t stride = 1;
  for (const size_t axis : axes) stride *= shape[axis];
  for (const size_t axis : axes) {
    stride /= shape[axis];
    const int64_t within = flat.offset % stride;
    const bool is_aligned = flat.size >= stride ? within == 0 && flat.size % stride == 0 : within + flat.size <= stride;
    Cut& cut = box[axis];
    cut.offset = flat.offset / stride;
    cut.size = cdiv(flat.size, stride);
    cut.terms = std::exchange(flat.terms, {});
    if (!is_aligned || cut.offset + cut.size > shape[axis]) return false;
    for (auto& term : cut.terms) {
      if (term.second % stride != 0) return false;
      term.second /= stride;
    }
    flat.offset = within;
    flat.size = std::min(flat.size, stride);
  }
  return true;
}

}  // namespace

bool only_units_differ(Shape one, Shape other) {
  std::erase(one, 1);
  std::erase(other, 1);
  return one == other;
}

Shape shape_of(const Box& box) {
  Shape shape;
  for (const Cut& cut : box) {
    if (!cut.squeezed) shape.push_back(cut.size);
  }
  return shape;
}

std::optional<Box> box_in(const View& view, const Shape& shape) {
  Box box(shape.size());
  if (view.whole.shape == shape) {
    std::ranges::transform(view.ranges, box.begin(), cut_of);
    return box;
  }
  // Both shapes fall into groups of axes with equal numbers of elements.
  const std::vector<size_t> seen = long_axes(view.whole.shape);
  const std::vector<size_t> own = long_axes(shape);
  for (size_t i = 0, j = 0; i < seen.size();) {
    const size_t first_seen = i;
    const size_t first_own = j;
    for (int64_t left = view.whole.shape[seen[i++]], right = shape[own[j++]]; left != right;) {
      if (left < right) {
        left *= view.whole.shape[seen[i++]];
      } else {
        right *= shape[own[j++]];
      }
    }
    if (i == first_seen + 1 && j == first_own + 1) {
      box[own[first_own]] = cut_of(view.ranges[seen[first_seen]]);
      continue;
    }
    const std::optional<Cut> flat = flattened(view, std::span(seen).subspan(first_seen, i - first_seen));
    if (!flat || !spread(*flat, shape, std::span(own).subspan(first_own, j - first_own), box)) return std::nullopt;
  }
  for (size_t axis = 0; axis + 2 < box.size(); ++axis) box[axis].squeezed = box[axis].size == 1 && !box[axis].count;
  return box;
}

bool keeps_shape_in(const View& view, const Shape& shape) {
  const std::optional<Box> box = box_in(view, shape);
  return box && only_units_differ(shape_of(*box), view.type().shape);
}

std::optional<View> before_bitcast(const View& view, DType dtype) {
  View before = view;
  before.whole.dtype = dtype;
  const int from = bit_size(view.whole.dtype);
  const int to = bit_size(dtype);
  if (from == to) return before;
  if (view.packed_columns > 0 || view.whole.rank() < 2) return std::nullopt;
  Range& rows = before.ranges.end()[-2];
  const bool splits = rows.offset * from % to != 0 || rows.size * from % to != 0;
  if (splits || rows.base || rows.count || rows.step > 1 || rows.squeezed || view.ranges.back().squeezed)
    return std::nullopt;
  for (int64_t* number : {&rows.offset, &rows.size, &before.whole.shape.end()[-2]}) *number = *number * from / to;
  return before;
}

}  // namespace tpusim::exporter
