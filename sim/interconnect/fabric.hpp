// The links of a slice while a kernel runs. A chip passes a message on as soon as its first byte is there and the next
// link is free. One tick of SystemC's time is a cycle.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <systemc>
#include <utility>
#include <vector>

#include "sim/interconnect/agenda.hpp"
#include "sim/interconnect/link.hpp"
#include "sim/interconnect/wiring.hpp"

namespace tpusim::sim {

class Fabric : public sc_core::sc_module, public sc_core::sc_interface {
 public:
  struct Message {
    double bytes = 0;
    std::function<void(const Hop&, const Link::Passage&)> passes;  // for each link that it books
    // Called when its first byte is at the target, with the time at which the last one will be.
    std::function<void(const sc_core::sc_time&)> arrives;
  };

  explicit Fabric(const sc_core::sc_module_name& name) : sc_module(name) {}

  void connect(Wiring wiring, double clock_ghz);
  [[nodiscard]] int hops_between(int from, int to) { return static_cast<int>(route(from, to).size()); }
  void send(int from, int to, Message message) {
    forward(route(from, to), std::move(message), sc_core::sc_time_stamp());
  }

 private:
  using Pair = std::pair<int, int>;  // of chips

  std::span<const Hop> route(int from, int to);
  void forward(std::span<const Hop> rest, Message message, const sc_core::sc_time& last_byte);

  std::optional<Wiring> wiring_;
  double clock_ghz_ = 0;
  std::map<Pair, std::vector<Hop>> routes_;
  std::map<Pair, Link> links_;
  Agenda arrivals_{"arrivals"};
};

}  // namespace tpusim::sim
