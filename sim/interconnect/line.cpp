#include "sim/interconnect/line.hpp"

namespace tpusim::sim {

Line::Line(const sc_core::sc_module_name& name) : sc_module(name) {
  for (Link& link : upward_) link.receiver(*this);
  for (Link& link : downward_) link.receiver(*this);
}

void Line::begin(int stream, const Phase& phase) {
  const bool gathers = phase.collective == Collective::all_gather;
  const int last = axis_.length - 1;
  for (const int direction : {1, -1}) {
    Message message{.stream = stream, .direction = direction, .bytes = phase.shard_bytes};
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
  ++travelling_.at(message.stream);
  send(message);
}

void Line::send(const Message& message) {
  (message.direction > 0 ? upward_ : downward_).at(message.position).send(message, axis_);
}

void Line::receive(Message message) {
  if (!axis_.wraps) message.position += message.direction;
  if (--message.hops_left > 0) {
    send(message);
  } else if (--travelling_.at(message.stream) == 0) {
    listener->phase_ended(message.stream);
  }
}

}  // namespace tpusim::sim
