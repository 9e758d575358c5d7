// The chips along one axis of a collective, and their links. Parallel lines do the same at the same time, so one stands
// for all. So do the chips of a ring: there, one chip sends to itself. One tick of SystemC's time is a nanosecond here.
#pragma once

#include <array>
#include <systemc>

#include "sim/interconnect/agenda.hpp"
#include "sim/interconnect/link.hpp"

namespace tpusim::sim {

struct LineListener : virtual sc_core::sc_interface {
  virtual void line_finished() = 0;
};

// What the chips of a line do with shards.
enum class Pattern : uint8_t {
  gather,    // each starts with one, and all end with all
  scatter,   // each ends with one, to which every chip that it passes has added its own part
  exchange,  // each sends a different one to every other
};

class Line : public sc_core::sc_module {
 public:
  sc_core::sc_port<LineListener> listener{"listener"};

  explicit Line(const sc_core::sc_module_name& name) : sc_module(name) {}

  void begin(const Axis& axis, Pattern pattern, double shard_bytes);

 private:
  // A shard on its way.
  struct Message {
    int position = 0;   // of the chip that sends it
    int direction = 1;  // or -1
    int hops_left = 0;
    double bytes = 0;
    int halved_at = 0;  // the value of hops_left at which only half of it moves
  };

  void begin_on_ring(Pattern pattern, Message message);
  void begin_on_line(Pattern pattern, Message message);
  void launch(const Message& message);
  void send(const Message& message);
  void receive(Message message);

  Axis axis_;
  Agenda arrivals_{"arrivals"};
  std::array<Link, max_line_length> upward_;
  std::array<Link, max_line_length> downward_;
  int travelling_ = 0;  // messages
};

}  // namespace tpusim::sim
