#include "sim/state/place.hpp"

#include <algorithm>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::sim {
namespace {

bool runs_overlap(const Place& one, const Place& other) {
  const auto bits = [](const Place& place, int64_t host_bytes) {
    return host_bytes * (bit_size(place.view->whole.dtype) / byte_size(place.view->whole.dtype));
  };
  Runs a(one);
  Runs b(other);
  while (!a.done() && !b.done()) {
    const int64_t a_end = bits(one, a.offset() + a.bytes());
    const int64_t b_end = bits(other, b.offset() + b.bytes());
    if (bits(one, a.offset()) < b_end && bits(other, b.offset()) < a_end) return true;
    (a_end < b_end ? a : b).next();
  }
  return false;
}

bool is_before_on_axis(const Place& left, int left_axis, const Place& right, int right_axis) {
  const int64_t span = (left.box.size[left_axis] - 1) * left.view->ranges[left_axis].step;
  return left.box.start[left_axis] + span < right.box.start[right_axis];
}

// A wide element lies across several rows of a narrower view, so rows and columns are compared apart.
bool repacked_views_overlap(Place one, Place other) {
  const int a = one.box.rank - 1;
  const int b = other.box.rank - 1;
  const int64_t columns = one.view->whole.shape.back();
  const bool is_reshaped = one.view->packed_columns + other.view->packed_columns > 0;
  if (is_reshaped || columns != other.view->whole.shape.back() ||
      one.view->ranges[a].step + other.view->ranges[b].step > 2) {
    return runs_overlap(one, other);
  }
  if (is_before_on_axis(one, a, other, b) || is_before_on_axis(other, b, one, a)) return false;
  one.box.start[a] = other.box.start[b] = 0;
  one.box.size[a] = other.box.size[b] = static_cast<int32_t>(columns);
  return runs_overlap(one, other);
}

}  // namespace

Place Corners::place() const {
  Place place{view, {view->whole.rank()}};
  int64_t from = first;
  int64_t to = last;
  for (int axis = place.box.rank; axis-- > 0;) {
    const int64_t size = view->whole.shape[axis];
    place.box.start[axis] = static_cast<int32_t>(from % size);
    place.box.size[axis] = static_cast<int32_t>((to % size - from % size) / view->ranges[axis].step + 1);
    from /= size;
    to /= size;
  }
  return place;
}

std::string describe(const Program& program, const Stage& stage, const Place& place) {
  std::vector<std::string> indices;
  for (int axis = 0; axis < place.box.rank; ++axis) {
    const Range& range = place.view->ranges[axis];
    const int64_t start = place.box.start[axis];
    indices.push_back(std::to_string(start));
    if (!range.squeezed) indices.back() += fmt::format(":{}", start + place.box.size[axis] * range.step);
    if (range.step > 1) indices.back() += fmt::format(":{}", range.step);
  }
  const std::string& name = program.name_of(stage, *place.view);
  return indices.empty() ? name : fmt::format("{}[{}]", name, join(indices));
}

void check_bounds(const Program& program, const Stage& stage, const Place& place, std::string_view action) {
  if (place.is_inside()) return;
  const auto has_count = [](const Range& range) { return range.count.has_value(); };
  fault("out of bounds: this {} {}, but {} is {}{}", action, describe(program, stage, place),
        program.name_of(stage, *place.view), to_string(place.view->whole),
        std::ranges::any_of(place.view->ranges, has_count)
            ? " and the view at most " + to_string(place.view->type().shape)
            : "");
}

int64_t count_pieces(const Place& place) {
  int64_t pieces = 1;
  bool is_contiguous = true;
  for (int axis = place.box.rank; axis-- > 0;) {
    const int64_t size = place.box.size[axis];
    const bool is_strided = place.view->ranges[axis].step > 1;
    if (!is_contiguous || is_strided) pieces *= axis == place.box.rank - 2 && !is_strided ? cdiv(size, sublanes) : size;
    is_contiguous = is_contiguous && size == place.view->whole.shape[axis];
  }
  return pieces;
}

Runs::Runs(const Place& place) : bytes_(byte_size(place.view->whole.dtype)) {
  offset_ = place.first_element() * bytes_;
  int64_t stride = bytes_;
  for (int axis = place.box.rank; axis-- > 0; stride *= place.view->whole.shape[axis]) {
    const Loop loop{place.box.size[axis], stride * place.view->ranges[axis].step};
    if (depth_ == 0 && loop.stride == bytes_ && loop.count > 0) {
      bytes_ *= loop.count;
    } else if (loop.count != 1) {
      loops_[depth_++] = loop;
      left_ *= loop.count;
    }
  }
}

void Runs::next() {
  --left_;
  for (Loop& loop : std::span(loops_).first(depth_)) {
    offset_ += loop.stride;
    if (++loop.index < loop.count) return;
    offset_ -= loop.stride * std::exchange(loop.index, 0);
  }
}

bool overlap(const Place& one, const Place& other) {
  if (one.view->whole == other.view->whole) {
    for (int axis = 0; axis < one.box.rank; ++axis) {
      if (is_before_on_axis(one, axis, other, axis) || is_before_on_axis(other, axis, one, axis)) return false;
    }
  }
  if (bit_size(one.view->whole.dtype) != bit_size(other.view->whole.dtype)) return repacked_views_overlap(one, other);
  return runs_overlap(one, other);
}

}  // namespace tpusim::sim
