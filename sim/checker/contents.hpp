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
  [[nodiscard]] Contents of(const Place& place);
  void written(const Place& place, Contents contents = Contents::defined);
  void written_anywhere(const View& view) { std::ranges::fill(buffers_[view.index].contents, Contents::defined); }
  void released(const Place& place);

  // Tile instructions. A tile that is not followed counts as defined.
  void loaded(const Instruction& load, const Place& place);
  void loaded_strays(const Instruction& load);
  void computed(const Instruction& instruction);
  void stored(const Instruction& store, const Place& place);

 private:
  struct Copies {
    int64_t bits_each = 0;
    std::vector<Contents> contents;
  };

  std::span<Contents> copies_under(const Place& place);
  [[nodiscard]] bool is_uninitialised(const Operand& operand) const;

  const Stage* stage_ = nullptr;
  std::vector<Copies> buffers_;
  std::vector<bool> is_uninitialised_;  // by tile register
};

}  // namespace tpusim::sim
