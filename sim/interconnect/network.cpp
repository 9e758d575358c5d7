#include "sim/interconnect/network.hpp"

#include <algorithm>

namespace tpusim::sim {
namespace {

// The bytes of a whole array that the axis scatters in a nanosecond.
double throughput(const Axis& axis) {
  return axis.bytes_per_ns * (axis.wraps ? 2 : 1) * axis.length / (axis.length - 1);
}

// The first round of a scatter moves the most, so the parts are sized to end it together.
std::vector<double> parts_of(double bytes, std::span<const Axis> axes) {
  double total = 0;
  for (const Axis& axis : axes) total += throughput(axis);
  std::vector<double> parts;
  for (const Axis& axis : axes) parts.push_back(bytes * throughput(axis) / total);
  return parts;
}

}  // namespace

Network::Network(const sc_core::sc_module_name& name) : sc_module(name) {
  for (Line& line : lines_) line.listener(*this);
}

// A gather is a scatter backwards, and an all-reduce is a scatter and then a gather. After an exchange, a chip holds as
// much as before.
void Network::launch(Collective collective, double bytes, std::span<const Axis> axes) {
  axes_ = axes;
  std::vector<double> parts = parts_of(bytes, axes);
  std::deque<Round> gathers;
  for (size_t round = 0; round < axes.size(); ++round) {
    std::vector<double> shards = parts;
    for (size_t axis = 0; axis < axes.size(); ++axis) shards[axis] /= axes[axis].length;
    if (collective == Collective::all_to_all) {
      rounds_.push_back({Pattern::exchange, shards});
    } else {
      if (collective != Collective::all_gather) rounds_.push_back({Pattern::scatter, shards});
      if (collective != Collective::reduce_scatter) gathers.push_front({Pattern::gather, shards});
      parts = shards;
    }
    std::rotate(parts.begin(), parts.begin() + 1, parts.end());
  }
  rounds_.insert(rounds_.end(), gathers.begin(), gathers.end());
  begin_round();
}

void Network::begin_round() {
  const Round& round = rounds_.front();
  busy_lines_ = axes_.size();
  for (size_t axis = 0; axis < axes_.size(); ++axis)
    lines_.at(axis).begin(axes_[axis], round.pattern, round.shard_bytes[axis]);
  rounds_.pop_front();
}

void Network::line_finished() {
  if (--busy_lines_ == 0 && !rounds_.empty()) begin_round();
}

}  // namespace tpusim::sim
