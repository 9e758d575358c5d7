#include "compiler/passes/passes.hpp"

#include <array>

namespace tpusim::compiler {

std::span<const Pass> passes() {
  static constexpr std::array in_order{
      Pass{"pipeline", build_pipeline},
      Pass{"powers of two", shift_for_powers_of_two},
      // Before predication, so that only live instructions make a branch long.
      Pass{"dead code", remove_dead_code},
      Pass{"predicate", predicate_branches},
      Pass{"common values", share_common_values},
      Pass{"linearize", linearize},
  };
  return in_order;
}

}  // namespace tpusim::compiler
