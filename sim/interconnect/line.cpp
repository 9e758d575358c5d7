#include "sim/interconnect/line.hpp"

namespace tpusim::sim {

Line::Line(const sc_core::sc_module_name& name) : sc_module(name) {
  for (Link& link : upward_) link.receiver(*this);
  for (Link& link : downward_) link.receiver(*this);
}

void Line::begin(const Axis& axis, bool gathers, double shard_bytes) {
  axis_ = axis;
  const int last = axis_.length - 1;
  for (const int direction : {1, -1}) {
    Message message{.direction = direction, .bytes = shard_bytes};
    if (axis_.wraps) {
      // Each shard goes half way round. Opposite chips exchange one half of it in each direction.
      message.hops_left = axis_.length / 2;
      if (axis_.length % 2 == 0) message.halved_at = gathers ? 1 : message.hops_left;
      launch(message);
      continue;
    }
    // A gathered shard goes from every chip to the end. A sum goes from the end to every chip, the farthest first.
    for (message.hops_left = last; message.hops_left > 0; --message.hops_left) {
      const int from_start = gathers ? last - message.hops_left : 0;
      message.position = direction > 0 ? from_start : last - from_start;
      launch(message);
    }
  }
}

void Line::launch(const Message& message) {
  ++travelling_;
  send(message);
}

void Line::send(const Message& message) {
  (message.direction > 0 ? upward_ : downward_).at(message.position).send(message, axis_);
}

void Line::receive(Message message) {
  if (!axis_.wraps) message.position += message.direction;
  if (--message.hops_left > 0) {
    send(message);
  } else if (--travelling_ == 0) {
    listener->line_finished();
  }
}

}  // namespace tpusim::sim
