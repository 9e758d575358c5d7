// The links between chips. A collective takes one round for each axis. To keep every axis busy, the array is cut into
// as many parts as there are axes, and in each round each part travels along a different one.
#pragma once

#include <deque>
#include <span>
#include <systemc>
#include <vector>

#include "sim/interconnect/line.hpp"

namespace tpusim::sim {

class Network : public sc_core::sc_module, private LineListener {
 public:
  explicit Network(const sc_core::sc_module_name& name);

  // The collective has ended when no event is left. Every axis is longer than 1.
  void launch(Collective collective, double bytes, std::span<const Axis> axes);

 private:
  struct Round {
    Pattern pattern = Pattern::gather;
    std::vector<double> shard_bytes;  // by axis
  };

  void begin_round();
  void line_finished() override;

  sc_core::sc_vector<Line> lines_{"line", max_axes};
  std::span<const Axis> axes_;
  std::deque<Round> rounds_;  // that have not begun
  size_t busy_lines_ = 0;
};

}  // namespace tpusim::sim
