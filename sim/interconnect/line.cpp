#include "sim/interconnect/line.hpp"

namespace tpusim::sim {

void Line::begin(const Axis& axis, Pattern pattern, double shard_bytes) {
  axis_ = axis;
  for (const int direction : {1, -1}) {
    const Message message{.direction = direction, .bytes = shard_bytes};
    axis_.wraps ? begin_on_ring(pattern, message) : begin_on_line(pattern, message);
  }
}

// A shard goes at most half way round. Opposite chips exchange one half of it in each direction.
void Line::begin_on_ring(Pattern pattern, Message message) {
  const int half_way = axis_.length / 2;
  const bool has_opposite = axis_.length % 2 == 0;
  if (pattern != Pattern::exchange) {
    message.hops_left = half_way;
    if (has_opposite) message.halved_at = pattern == Pattern::gather ? 1 : half_way;
    launch(message);
    return;
  }
  for (int hops = half_way; hops > 0; --hops) {
    const double bytes = has_opposite && hops == half_way ? message.bytes / 2 : message.bytes;
    launch({.direction = message.direction, .hops_left = hops, .bytes = bytes});
  }
}

// A gathered shard goes from every chip to the end, and a sum from the end to every chip. The farthest go first.
void Line::begin_on_line(Pattern pattern, Message message) {
  const int last = axis_.length - 1;
  for (message.hops_left = last; message.hops_left > 0; --message.hops_left) {
    const int latest_start = last - message.hops_left;
    const int from = pattern == Pattern::gather ? latest_start : 0;
    const int to = pattern == Pattern::scatter ? 0 : latest_start;
    for (int start = from; start <= to; ++start) {
      message.position = message.direction > 0 ? start : last - start;
      launch(message);
    }
  }
}

void Line::launch(const Message& message) {
  ++travelling_;
  send(message);
}

void Line::send(const Message& message) {
  Link& link = (message.direction > 0 ? upward_ : downward_).at(message.position);
  const double bytes = message.hops_left == message.halved_at ? message.bytes / 2 : message.bytes;
  const Link::Passage passage = link.carry(bytes, axis_, 1);
  arrivals_.at(passage.ended + passage.hop, [this, message] { receive(message); });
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
