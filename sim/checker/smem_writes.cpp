#include "sim/checker/smem_writes.hpp"

#include <algorithm>
#include <span>

namespace tpusim::sim {

void SmemWrites::reset(const Stage& stage) {
  is_written_.clear();
  for (const Buffer& buffer : stage.buffers) {
    is_written_.emplace_back(buffer.space == Space::smem ? buffer.type.host_bytes() : 0);
  }
}

void SmemWrites::written_anywhere(const View& view) { std::ranges::fill(is_written_[view.index], 1); }

void SmemWrites::mark(const Place& place, bool is_written) {
  std::vector<uint8_t>& bytes = is_written_[place.view->index];
  for (Runs run(place); !run.done(); run.next()) std::fill_n(bytes.begin() + run.offset(), run.bytes(), is_written);
}

int64_t SmemWrites::first_unwritten(const Place& place) const {
  const std::span<const uint8_t> bytes = is_written_[place.view->index];
  int64_t passed = 0;
  for (Runs run(place); !run.done(); passed += run.bytes(), run.next()) {
    const std::span part = bytes.subspan(run.offset(), run.bytes());
    const auto found = std::ranges::find(part, 0);
    if (found != part.end()) return (passed + (found - part.begin())) * place.elements() / place.host_bytes();
  }
  return -1;
}

}  // namespace tpusim::sim
