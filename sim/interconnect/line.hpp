// The chips along one axis, and their links. Parallel lines do the same at the same time, so one stands for all.
// So do the chips of a ring: there, one chip sends to itself.
#pragma once

#include <systemc>

#include "sim/interconnect/link.hpp"

namespace tpusim::sim {

struct LineListener : virtual sc_core::sc_interface {
  virtual void line_finished() = 0;
};

class Line : public sc_core::sc_module, private Receiver {
 public:
  sc_core::sc_port<LineListener> listener{"listener"};

  explicit Line(const sc_core::sc_module_name& name);

  // Begins an all-gather, which each chip starts with a shard, or a reduce-scatter, which each ends with one.
  void begin(const Axis& axis, bool gathers, double shard_bytes);

 private:
  void launch(const Message& message);
  void send(const Message& message);
  void receive(Message message) override;

  Axis axis_;
  sc_core::sc_vector<Link> upward_{"upward", max_line_length};
  sc_core::sc_vector<Link> downward_{"downward", max_line_length};
  int travelling_ = 0;  // messages
};

}  // namespace tpusim::sim
