#include "sim/state/place.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::sim {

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
      const auto ends_before = [&](const Place& left, const Place& right) {
        return left.box.start[axis] + (left.box.size[axis] - 1) * left.view->ranges[axis].step < right.box.start[axis];
      };
      if (ends_before(one, other) || ends_before(other, one)) return false;
    }
  }
  Runs a(one);
  Runs b(other);
  while (!a.done() && !b.done()) {
    if (a.offset() < b.offset() + b.bytes() && b.offset() < a.offset() + a.bytes()) return true;
    (a.offset() < b.offset() ? a : b).next();
  }
  return false;
}

void gather(const Place& place, const std::byte* buffer, std::byte* dense) {
  for (Runs run(place); !run.done(); run.next(), dense += run.bytes())
    std::memcpy(dense, buffer + run.offset(), run.bytes());
}

void scatter(const Place& place, const std::byte* dense, std::byte* buffer) {
  for (Runs run(place); !run.done(); run.next(), dense += run.bytes())
    std::memcpy(buffer + run.offset(), dense, run.bytes());
}

}  // namespace tpusim::sim
