#include "sim/checker/write_log.hpp"

#include <algorithm>
#include <utility>

namespace tpusim::sim {
namespace {

int64_t blocks_along(const View& lattice, int axis) {
  return cdiv(lattice.whole.shape[axis], lattice.ranges[axis].size);
}

// In row-major order.
int64_t number_of_block(const Place& block) {
  int64_t number = 0;
  for (int axis = 0; axis < block.box.rank; ++axis) {
    number = number * blocks_along(*block.view, axis) + block.box.start[axis] / block.view->ranges[axis].size;
  }
  return number;
}

Place block_numbered(int64_t number, const View& lattice) {
  Place block{&lattice, {static_cast<int>(lattice.ranges.size())}};
  for (int axis = block.box.rank; axis-- > 0; number /= blocks_along(lattice, axis)) {
    const int64_t size = lattice.ranges[axis].size;
    const int64_t start = number % blocks_along(lattice, axis) * size;
    block.box.start[axis] = static_cast<int32_t>(start);
    block.box.size[axis] = static_cast<int32_t>(std::min(size, lattice.whole.shape[axis] - start));
  }
  return block;
}

}  // namespace

bool WriteLog::is_on_lattice(const Place& place) const {
  const View& view = *place.view;
  const View& first = pages_.empty() ? view : *lattice_;
  if (!spans_.empty() || view.whole != first.whole) return false;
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
  lattice_ = place.view;
  const int64_t number = number_of_block(place);
  const Writer earlier = std::exchange(pages_[number / page_blocks][number % page_blocks], writer);
  if (earlier.stage == nullptr) written_ += place.elements() * bit_size(place.view->whole.dtype);
  return earlier.conflicts(writer) ? std::optional(earlier) : std::nullopt;
}

void WriteLog::turn_blocks_into_spans() {
  if (pages_.empty()) return;
  written_ = 0;
  for (const auto& [page, writers] : std::exchange(pages_, {})) {
    for (int slot = 0; slot < page_blocks; ++slot) {
      if (writers[slot].stage != nullptr) paint(block_numbered(page * page_blocks + slot, *lattice_), writers[slot]);
    }
  }
}

void WriteLog::split_at(int64_t bit) {
  const auto after = spans_.lower_bound(bit);
  if (after == spans_.begin()) return;
  Span& span = std::prev(after)->second;
  if (span.end > bit) spans_.emplace_hint(after, bit, Span{std::exchange(span.end, bit), span.writer});
}

std::optional<Writer> WriteLog::paint(const Place& place, const Writer& writer) {
  const int bits_per_host_byte = bit_size(place.view->whole.dtype) / byte_size(place.view->whole.dtype);
  std::optional<Writer> conflict;
  for (Runs run(place); !run.done(); run.next()) {
    const int64_t begin = run.offset() * bits_per_host_byte;
    const int64_t end = begin + run.bytes() * bits_per_host_byte;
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

int64_t WriteLog::first_unwritten_bit() {
  turn_blocks_into_spans();
  int64_t bit = 0;
  for (auto span = spans_.begin(); span != spans_.end() && span->first == bit; ++span) bit = span->second.end;
  return bit;
}

}  // namespace tpusim::sim
