#include "sim/interconnect/fabric.hpp"

#include <algorithm>

namespace tpusim::sim {

void Fabric::connect(Wiring wiring, double clock_ghz) {
  wiring_ = std::move(wiring);
  clock_ghz_ = clock_ghz;
  routes_.clear();
  links_.clear();
}

std::span<const Hop> Fabric::route(int from, int to) {
  const auto [known, is_new] = routes_.try_emplace({from, to});
  if (is_new && wiring_) known->second = wiring_->route(from, to);
  return known->second;
}

void Fabric::forward(std::span<const Hop> rest, Message message, const sc_core::sc_time& last_byte) {
  if (rest.empty()) {
    message.arrives(last_byte);
    return;
  }
  const Hop& hop = rest.front();
  const Link::Passage passage = links_[{hop.from, hop.to}].carry(message.bytes, hop.axis, clock_ghz_);
  message.passes(hop, passage);
  // A fast link cannot pass on what a slow one has yet to bring.
  const sc_core::sc_time last_there = std::max(last_byte, passage.ended) + passage.hop;
  arrivals_.at(passage.began + passage.hop, [this, rest, last_there, message = std::move(message)]() mutable {
    forward(rest.subspan(1), std::move(message), last_there);
  });
}

}  // namespace tpusim::sim
