// The chips along one axis, and their links. Parallel lines do the same at the same time, so one stands for all.
// So do the chips of a ring: there, one chip sends to itself.
#pragma once

#include <array>
#include <systemc>

#include "sim/interconnect/link.hpp"

namespace tpusim::sim {

// An all-gather or a reduce-scatter along one axis.
struct Phase {
  int axis = 0;
  Collective collective = Collective::all_gather;
  double shard_bytes = 0;  // what each chip starts the one with, or ends the other with
};

struct PhaseListener : virtual sc_core::sc_interface {
  virtual void phase_ended(int stream) = 0;
};

class Line : public sc_core::sc_module, private Receiver {
 public:
  sc_core::sc_port<PhaseListener> listener{"listener"};

  explicit Line(const sc_core::sc_module_name& name);

  void configure(const Axis& axis) { axis_ = axis; }
  // The phases of different streams may overlap, and then queue for the links.
  void begin(int stream, const Phase& phase);

 private:
  void launch(const Message& message);
  void send(const Message& message);
  void receive(Message message) override;

  Axis axis_;
  sc_core::sc_vector<Link> upward_{"upward", max_line_length};
  sc_core::sc_vector<Link> downward_{"downward", max_line_length};
  std::array<int, max_axes> travelling_{};  // messages, by stream
};

}  // namespace tpusim::sim
