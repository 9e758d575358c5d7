// Knows which bytes of one core's SMEM are written, and follows a value that is loaded from any other to its use.
// Kernels often read an entry too many and then discard it, so the load alone is no mistake.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "sim/state/place.hpp"

namespace tpusim::sim {

class UnwrittenScalars {
 public:
  struct Read {
    int position = 0;  // of the load in the stage's code
    Place place;
  };

  void reset(const Stage& stage);

  // Each place lies inside a buffer of SMEM.
  void written(const Place& place) { mark(place, true); }
  void written_anywhere(const View& view) { std::ranges::fill(is_written_[view.index], 1); }
  void released(const Place& place) { mark(place, false); }
  // Counts within the place. It is -1 if all of it is written.
  [[nodiscard]] int64_t first_unwritten(const Place& place) const;
  void loaded(ScalarRegister result, const Read& read);

  [[nodiscard]] bool any_in_registers() const { return !origins_.empty(); }
  // Call it before the instruction runs. Returns the load of an unwritten value that the instruction acts on.
  std::optional<Read> follow(const Instruction& instruction, std::span<const int32_t> scalars);

 private:
  void mark(const Place& place, bool is_written);
  [[nodiscard]] std::optional<Read> origin_of(const Operand& operand) const;
  [[nodiscard]] std::optional<Read> origin_of_result(const Instruction& instruction,
                                                     std::span<const int32_t> scalars) const;

  std::vector<std::vector<uint8_t>> is_written_;  // by buffer and byte
  std::unordered_map<int, Read> origins_;         // by scalar register, of those that hold an unwritten value
};

}  // namespace tpusim::sim
