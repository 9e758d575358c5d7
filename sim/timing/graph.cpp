#include "sim/timing/graph.hpp"

#include "support/error.hpp"

namespace tpusim::sim {

void refuse_long_region() {
  throw Error(ErrorKind::does_not_fit,
              "a run of straight-line code takes millions of vreg operations, far more than a TPU's instruction memory "
              "holds; use smaller blocks, or write its longest loop with loop(...)");
}

}  // namespace tpusim::sim
