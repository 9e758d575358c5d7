// The links between chips. A collective goes along one axis after another. To keep every axis busy, the array is cut
// into as many streams as there are axes, and each starts on a different one.
#pragma once

#include <array>
#include <deque>
#include <span>
#include <systemc>

#include "sim/interconnect/line.hpp"

namespace tpusim::sim {

class Network : public sc_core::sc_module, private PhaseListener {
 public:
  explicit Network(const sc_core::sc_module_name& name);

  // The collective has ended when no event is left. Every axis is longer than 1.
  void launch(Collective collective, double bytes, std::span<const Axis> axes);

 private:
  void phase_ended(int stream) override;
  void begin_next_phase(int stream);

  sc_core::sc_vector<Line> lines_{"line", max_axes};
  std::array<std::deque<Phase>, max_axes> streams_;  // the phases that have not begun
};

}  // namespace tpusim::sim
