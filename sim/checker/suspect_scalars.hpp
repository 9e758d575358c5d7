// Follows a scalar that must not be relied on, from where it arises to where it is used. Kernels often compute an entry
// or an address too many and then discard it, so having such a value is no mistake.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>

#include "sim/state/place.hpp"

namespace tpusim::sim {

class SuspectScalars {
 public:
  struct Origin {
    int position = 0;   // in the stage's code: a load of unwritten SMEM, or a false promise
    Place place;        // what the load read
    int32_t value = 0;  // what the promise was about
  };

  void reset() { origins_.clear(); }
  // Marks a register as suspect. One that is suspect already keeps its first origin.
  void suspect(ScalarRegister scalar, const Origin& origin) { origins_.try_emplace(scalar.id, origin); }

  [[nodiscard]] bool any() const { return !origins_.empty(); }
  // Call it before the instruction runs. Returns the origin of a suspect value that the instruction acts on.
  std::optional<Origin> follow(const Instruction& instruction, std::span<const int32_t> scalars);

 private:
  [[nodiscard]] std::optional<Origin> origin_of(const Operand& operand) const;
  [[nodiscard]] std::optional<Origin> origin_of_result(const Instruction& instruction,
                                                       std::span<const int32_t> scalars) const;

  std::unordered_map<int, Origin> origins_;  // by scalar register
};

}  // namespace tpusim::sim
