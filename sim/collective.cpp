#include "sim/collective.hpp"

#include "sim/interconnect/network.hpp"
#include "sim/machine/slice.hpp"
#include "support/error.hpp"

namespace tpusim::sim {

int64_t simulate_collective(Collective collective, int64_t bytes, std::vector<Axis> axes) {
  std::erase_if(axes, [](const Axis& axis) { return axis.length == 1; });
  if (std::ssize(axes) > max_axes) refuse("the interconnect has at most {} axes, not {}", max_axes, axes.size());
  for (const Axis& axis : axes) {
    if (!axis.wraps && axis.length > max_line_length)
      refuse("an axis without wrap-around links has at most {} chips, not {}", max_line_length, axis.length);
  }
  if (axes.empty()) return 0;

  Network& network = elaborated_network();
  const uint64_t start = sc_core::sc_time_stamp().value();
  network.launch(collective, static_cast<double>(bytes), axes);
  sc_core::sc_start();  // until no event is left
  return static_cast<int64_t>(sc_core::sc_time_stamp().value() - start);
}

}  // namespace tpusim::sim
