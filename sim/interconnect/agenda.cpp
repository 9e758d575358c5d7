#include "sim/interconnect/agenda.hpp"

#include <utility>

namespace tpusim::sim {

Agenda::Agenda(const sc_core::sc_module_name& name) : sc_module(name) {
  SC_METHOD(carry_out);
  sensitive << due_;
  dont_initialize();
}

void Agenda::at(const sc_core::sc_time& time, Action action) {
  const auto added = actions_.emplace(time, std::move(action));
  if (added == actions_.begin()) due_.notify(time - sc_core::sc_time_stamp());
}

void Agenda::carry_out() {
  const sc_core::sc_time& now = sc_core::sc_time_stamp();
  while (!actions_.empty() && actions_.begin()->first <= now) actions_.extract(actions_.begin()).mapped()();
  if (!actions_.empty()) due_.notify(actions_.begin()->first - now);
}

}  // namespace tpusim::sim
