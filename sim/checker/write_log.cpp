#include "sim/checker/write_log.hpp"

#include <algorithm>
#include <utility>

namespace tpusim::sim {

bool WriteLog::is_on_lattice(const Place& place) const {
  const View& view = *place.view;
  const View& first = blocks_.empty() ? view : *blocks_.begin()->second.place.view;
  if (!spans_.empty() || view.whole.shape != first.whole.shape) return false;
  for (int axis = 0; axis < place.box.rank; ++axis) {
    const Range& range = view.ranges[axis];
    const int64_t start = place.box.start[axis];
    const bool is_whole = place.box.size[axis] == std::min(range.size, view.whole.shape[axis] - start);
    if (!is_whole || range.size != first.ranges[axis].size || range.step != 1 || start % range.size != 0) return false;
  }
  return true;
}

std::optional<Writer> WriteLog::add(const Place& place, const Writer& writer) {
  if (!is_on_lattice(place)) {
    turn_blocks_into_spans();
    return paint(place, writer);
  }
  const auto [entry, is_new] = blocks_.try_emplace(place.first_element(), Block{place, writer});
  if (is_new) written_ += place.elements();
  const Writer earlier = std::exchange(entry->second.writer, writer);
  return !is_new && earlier.conflicts(writer) ? std::optional(earlier) : std::nullopt;
}

void WriteLog::turn_blocks_into_spans() {
  if (blocks_.empty()) return;
  written_ = 0;
  for (const auto& [first, block] : std::exchange(blocks_, {})) paint(block.place, block.writer);
}

void WriteLog::split_at(int64_t element) {
  const auto after = spans_.lower_bound(element);
  if (after == spans_.begin()) return;
  Span& span = std::prev(after)->second;
  if (span.end > element) spans_.emplace_hint(after, element, Span{std::exchange(span.end, element), span.writer});
}

std::optional<Writer> WriteLog::paint(const Place& place, const Writer& writer) {
  const int element_bytes = byte_size(place.view->whole.dtype);
  std::optional<Writer> conflict;
  for (Runs run(place); !run.done(); run.next()) {
    const int64_t begin = run.offset() / element_bytes;
    const int64_t end = begin + run.bytes() / element_bytes;
    split_at(begin);
    split_at(end);
    auto covered = spans_.lower_bound(begin);
    for (; covered != spans_.end() && covered->first < end; covered = spans_.erase(covered)) {
      if (covered->second.writer.conflicts(writer)) conflict = covered->second.writer;
      written_ -= covered->second.end - covered->first;
    }
    spans_.emplace_hint(covered, begin, Span{end, writer});
    written_ += end - begin;
  }
  return conflict;
}

int64_t WriteLog::first_unwritten() {
  turn_blocks_into_spans();
  int64_t element = 0;
  for (auto span = spans_.begin(); span != spans_.end() && span->first == element; ++span) element = span->second.end;
  return element;
}

}  // namespace tpusim::sim
