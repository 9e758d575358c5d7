#include "sim/state/locator.hpp"

#include <algorithm>

namespace tpusim::sim {

int64_t last_start(const View& view, int axis) {
  const Range& range = view.ranges[axis];
  return std::min<int64_t>(view.whole.shape[axis] - 1 - (range.size - 1) * range.step, INT32_MAX);
}

bool has_counts(const View& view) {
  return std::ranges::any_of(view.ranges, [](const Range& range) { return range.count.has_value(); });
}

std::optional<Locator> Locator::of(const View& view) {
  if (has_counts(view)) return std::nullopt;
  Locator locator;
  locator.view_ = &view;
  int64_t stride = 1;
  for (int axis = view.whole.rank(); axis-- > 0; stride *= view.whole.shape[axis]) {
    const Range& range = view.ranges[axis];
    const int64_t last = last_start(view, axis);
    if (last < 0 || (!range.base && (range.offset < 0 || range.offset > last))) return std::nullopt;
    locator.reach_ += (range.size - 1) * range.step * stride;
    if (range.base) {
      locator.terms_[locator.term_count_++] = {range.base->id, static_cast<uint32_t>(range.offset),
                                               static_cast<uint32_t>(last), stride};
    } else {
      locator.first_ += range.offset * stride;
    }
  }
  return locator;
}

}  // namespace tpusim::sim
