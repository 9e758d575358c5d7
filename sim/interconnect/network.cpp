#include "sim/interconnect/network.hpp"

namespace tpusim::sim {
namespace {

// The bytes of a whole array that the axis gathers in a nanosecond.
double throughput(const Axis& axis) {
  return axis.bytes_per_ns * (axis.wraps ? 2 : 1) * axis.length / (axis.length - 1);
}

// A gather is a scatter backwards, and an all-reduce is one after the other.
std::deque<Phase> phases_from(int first_axis, Collective collective, double bytes, std::span<const Axis> axes) {
  std::deque<Phase> scatters;
  std::deque<Phase> gathers;
  for (size_t turn = 0; turn < axes.size(); ++turn) {
    const auto axis = static_cast<int>((first_axis + turn) % axes.size());
    bytes /= axes[axis].length;
    if (collective != Collective::all_gather) scatters.push_back({axis, Collective::reduce_scatter, bytes});
    if (collective != Collective::reduce_scatter) gathers.push_front({axis, Collective::all_gather, bytes});
  }
  scatters.insert(scatters.end(), gathers.begin(), gathers.end());
  return scatters;
}

}  // namespace

Network::Network(const sc_core::sc_module_name& name) : sc_module(name) {
  for (Line& line : lines_) line.listener(*this);
}

void Network::launch(Collective collective, double bytes, std::span<const Axis> axes) {
  double total_throughput = 0;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    lines_.at(axis).configure(axes[axis]);
    total_throughput += throughput(axes[axis]);
  }
  for (int stream = 0; stream < std::ssize(axes); ++stream) {
    streams_.at(stream) = phases_from(stream, collective, bytes * throughput(axes[stream]) / total_throughput, axes);
    begin_next_phase(stream);
  }
}

void Network::phase_ended(int stream) {
  if (!streams_.at(stream).empty()) begin_next_phase(stream);
}

void Network::begin_next_phase(int stream) {
  const Phase phase = streams_.at(stream).front();
  streams_.at(stream).pop_front();
  lines_.at(phase.axis).begin(stream, phase);
}

}  // namespace tpusim::sim
