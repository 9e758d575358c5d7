#include "sim/timing/graph.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace tpusim::sim {

void refuse_long_region() {
  throw Error(ErrorKind::does_not_fit,
              "a run of straight-line code takes millions of vreg operations, far more than a TPU's instruction memory "
              "holds; use smaller blocks, or write its longest loop with loop(...)");
}

void Graph::reorder(const Graph& other, std::span<const OpId> order, std::span<const OpId> renamed) {
  // A large graph outgrows the host's cache, so what comes this far ahead is asked for early.
  constexpr size_t ahead = 16;
  clear();
  reserve_as_for(other);
  for (size_t place = 0; place < order.size(); ++place) {
    if (place + 2 * ahead < order.size()) {
      __builtin_prefetch(&other[std::max(order[place + 2 * ahead] - 1, 0)].edges_end);
      __builtin_prefetch(&other[order[place + 2 * ahead]].edges_end);
      __builtin_prefetch(other.edges(order[place + ahead]).data());
      __builtin_prefetch(&renamed[order[place + ahead]]);
    }
    add_copy(other, order[place], renamed);
  }
}

}  // namespace tpusim::sim
