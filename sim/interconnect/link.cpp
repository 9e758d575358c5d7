#include "sim/interconnect/link.hpp"

#include <algorithm>
#include <cmath>

namespace tpusim::sim {
namespace {

sc_core::sc_time nanoseconds(double count) { return sc_core::sc_time::from_value(std::llround(count)); }

}  // namespace

Link::Link(const sc_core::sc_module_name& name) : sc_module(name) {
  SC_METHOD(deliver);
  sensitive << arrived_;
  dont_initialize();
}

void Link::send(const Message& message, const Axis& axis) {
  const sc_core::sc_time& now = sc_core::sc_time_stamp();
  const double bytes = message.hops_left == message.halved_at ? message.bytes / 2 : message.bytes;
  free_at_ = std::max(free_at_, now) + nanoseconds(bytes / axis.bytes_per_ns);
  in_flight_.emplace_back(free_at_ + nanoseconds(axis.hop_ns), message);
  if (in_flight_.size() == 1) arrived_.notify(in_flight_.front().first - now);
}

void Link::deliver() {
  const Message message = in_flight_.front().second;
  in_flight_.pop_front();
  if (!in_flight_.empty()) arrived_.notify(in_flight_.front().first - sc_core::sc_time_stamp());
  receiver->receive(message);
}

}  // namespace tpusim::sim
