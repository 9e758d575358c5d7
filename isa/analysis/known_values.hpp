// Which values a run without values must still have. Its time depends on its branches and DMAs, so it needs whatever
// those are computed from: a backward slice of the program, in which a buffer or tensor counts as one value.
#pragma once

#include <vector>

#include "isa/program.hpp"

namespace tpusim {

// Beside that slice, it knows the integer inputs that reach SMEM, and the scalars that follow from known values alone.
struct KnownValues {
  struct OfStage {
    std::vector<bool> buffers;
    std::vector<bool> scalars;
    std::vector<bool> tiles;
  };
  std::vector<bool> tensors;
  std::vector<OfStage> stages;

  [[nodiscard]] bool has_tiles() const;
};

KnownValues find_known_values(const Program& program, bool with_all_values);

}  // namespace tpusim
