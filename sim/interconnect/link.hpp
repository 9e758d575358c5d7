// One direction of the cable between two chips. It sends one message at a time, in order, and each byte arrives a hop
// after it left.
#pragma once

#include <algorithm>
#include <cmath>
#include <systemc>

#include "sim/interconnect/topology.hpp"

namespace tpusim::sim {

class Link {
 public:
  struct Passage {
    sc_core::sc_time began;  // when the first byte leaves
    sc_core::sc_time ended;  // when the last one has
    sc_core::sc_time hop;
  };

  // Books the link for a message that is ready now. `ticks_per_ns` is the rate of SystemC's time.
  Passage carry(double bytes, const Axis& axis, double ticks_per_ns) {
    const auto ticks = [&](double ns) { return sc_core::sc_time::from_value(std::llround(ns * ticks_per_ns)); };
    const sc_core::sc_time began = std::max(free_at_, sc_core::sc_time_stamp());
    free_at_ = began + ticks(bytes / axis.bytes_per_ns);
    return {began, free_at_, ticks(axis.hop_ns)};
  }

 private:
  sc_core::sc_time free_at_;
};

}  // namespace tpusim::sim
