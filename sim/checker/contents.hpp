// Follows whole buffers and tiles that hold nothing but uninitialised data. The marked NaN follows single elements,
// but integers have no room for it, and a timing-only run has no values.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "sim/state/place.hpp"

namespace tpusim::sim {

enum class Contents : uint8_t {
  untouched,
  uninitialised,  // all that was stored came from fresh memory
  defined,        // in part, at least
};

// Of one core. Each copy of a double buffer counts on its own.
class ContentsChecker {
 public:
  // The stage must outlive the checks that follow.
  void reset(const Stage& stage);

  // The contents of a place in VMEM or SMEM. If it spans several copies of a buffer, the most defined one counts.
  [[nodiscard]] Contents of(const Corners& place);
  void written(const Corners& place, Contents contents = Contents::defined) {
    for (Contents& copy : copies_under(place)) copy = std::max(copy, contents);
  }
  void written_anywhere(const View& view) { std::ranges::fill(buffers_[view.index].contents, Contents::defined); }
  void released(const Corners& place);
  // Appends what it knows of the buffers.
  void summarise(std::vector<int64_t>& summary) const;

  // Tile instructions. A tile that is not followed counts as defined.
  void loaded(const Instruction& load, const Corners& place);
  void loaded_strays(const Instruction& load);
  void computed(const Instruction& instruction);
  void stored(const Instruction& store, const Corners& place);

 private:
  struct Copies {
    int64_t bits_each = 0;
    std::vector<Contents> contents;
  };

  std::span<Contents> copies_under(const Corners& place) {
    Copies& copies = buffers_[place.view->index];
    if (copies.contents.size() == 1) return copies.contents;
    const int64_t element = bit_size(place.view->whole.dtype);
    const int64_t first = place.first * element / copies.bits_each;
    const int64_t last = place.last * element / copies.bits_each;
    return std::span(copies.contents).subspan(first, last - first + 1);
  }
  [[nodiscard]] bool is_uninitialised(const Operand& operand) const;

  const Stage* stage_ = nullptr;
  std::vector<Copies> buffers_;
  std::vector<bool> is_uninitialised_;  // by tile register
};

}  // namespace tpusim::sim
