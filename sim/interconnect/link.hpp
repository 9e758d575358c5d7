// One direction of the cable between two chips. It sends one message at a time, in order, and each arrives a hop
// later. One tick of SystemC's time is a nanosecond here.
#pragma once

#include <deque>
#include <systemc>
#include <utility>

#include "sim/interconnect/topology.hpp"

namespace tpusim::sim {

// A shard on its way along an axis. In a reduction, each chip that it passes adds its own part.
struct Message {
  int position = 0;   // of the chip that sends it
  int direction = 1;  // or -1
  int hops_left = 0;
  double bytes = 0;
  int halved_at = 0;  // the value of hops_left at which only half of it moves
};

struct Receiver : virtual sc_core::sc_interface {
  virtual void receive(Message message) = 0;
};

class Link : public sc_core::sc_module {
 public:
  sc_core::sc_port<Receiver> receiver{"receiver"};

  SC_HAS_PROCESS(Link);
  explicit Link(const sc_core::sc_module_name& name);

  void send(const Message& message, const Axis& axis);

 private:
  void deliver();

  sc_core::sc_time free_at_;
  std::deque<std::pair<sc_core::sc_time, Message>> in_flight_;  // with their times of arrival
  sc_core::sc_event arrived_;
};

}  // namespace tpusim::sim
