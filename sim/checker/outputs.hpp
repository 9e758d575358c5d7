// Follows the writes to HBM, to find blocks that are written twice or never, and uninitialised data in an output.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "isa/program.hpp"
#include "sim/state/place.hpp"

namespace tpusim::sim {

// Each check returns what is wrong, if anything.
class OutputChecker {
 public:
  explicit OutputChecker(const Program& program) : program_(program), writes_(program.tensors.size()) {}

  std::optional<std::string> note_write(const Stage& stage, int core, const Place& place, bool is_block, Cycles now);
  // `data` is what goes to the place.
  [[nodiscard]] std::optional<std::string> find_uninitialised(const Stage& stage, const Place& place,
                                                              const std::byte* data) const;
  [[nodiscard]] std::optional<std::string> find_unwritten() const;

 private:
  struct Write {
    Place place;
    const Stage* stage = nullptr;
    int core = 0;
    Cycles when = 0;
  };
  using Writes = std::unordered_map<int64_t, Write>;  // by first element

  static int64_t first_gap(const Writes& writes);

  const Program& program_;
  std::vector<Writes> writes_;  // by tensor
};

}  // namespace tpusim::sim
