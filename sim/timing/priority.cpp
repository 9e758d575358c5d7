#include "sim/timing/priority.hpp"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

namespace tpusim::sim {
namespace {

constexpr OpId after_all_streams = std::numeric_limits<OpId>::max();

// An operation that is needed for its own sake.
struct Root {
  OpId gate = no_op;  // the operation of a stream that it comes after
  float place = -1;
  Cycles depth = 0;
  OpId id = no_op;

  bool operator<(const Root& other) const {
    return std::tie(gate, place, depth, id) < std::tie(other.gate, other.place, other.depth, other.id);
  }
};

// The longest path to each operation, in cycles.
std::vector<Cycles> find_depths(const Graph& graph) {
  std::vector<Cycles> depths(graph.size());
  for (OpId id = 0; id < graph.size(); ++id) {
    for (const Edge& edge : graph.edges(id)) depths[id] = std::max(depths[id], depths[edge.from] + edge.delay);
  }
  return depths;
}

// For each operation, the last of a stream that it must follow. One that lies between two streams waits for the first
// that needs it, since its result would only take a register until then.
std::vector<OpId> find_gates(const Graph& graph) {
  std::vector<OpId> needed_by(graph.size(), after_all_streams);
  for (OpId id = graph.size(); id-- > 0;) {
    if (graph[id].purpose == Purpose::stream) needed_by[id] = id;
    for (const Edge& edge : graph.edges(id)) needed_by[edge.from] = std::min(needed_by[edge.from], needed_by[id]);
  }
  std::vector<OpId> gates(graph.size(), no_op);
  for (OpId id = 0; id < graph.size(); ++id) {
    OpId& gate = gates[id];
    if (graph[id].purpose == Purpose::stream) gate = id;
    for (const Edge& edge : graph.edges(id)) gate = std::max(gate, gates[edge.from]);
    if (gate != no_op && needed_by[id] != after_all_streams) gate = std::max(gate, needed_by[id]);
  }
  return gates;
}

// An operation that joins two results of streams frees a register, so it does not wait for the store that needs it.
// Otherwise a long sum of products would keep all its terms.
std::vector<uint8_t> find_joins(const Graph& graph, std::span<const OpId> gates) {
  std::vector<uint8_t> is_needed(graph.size());
  std::vector<uint8_t> feeds_stream(graph.size());
  std::vector<uint8_t> joins(graph.size());
  const auto reads_stream = [&](const Edge& edge) { return edge.is_read && gates[edge.from] != no_op; };
  for (OpId id = graph.size(); id-- > 0;) {
    const Purpose purpose = graph[id].purpose;
    if (purpose == Purpose::value && is_needed[id] == 0) continue;
    for (const Edge& edge : graph.edges(id)) {
      is_needed[edge.from] = 1;
      if (purpose == Purpose::stream || feeds_stream[id] != 0) feeds_stream[edge.from] = 1;
    }
    if (purpose == Purpose::value && feeds_stream[id] == 0 && std::ranges::count_if(graph.edges(id), reads_stream) > 1)
      joins[id] = 1;
  }
  return joins;
}

// Scalar work comes first, or last if it waits for vector work.
std::vector<Root> find_roots(const Graph& graph, std::span<const Cycles> depths) {
  const std::vector<OpId> gates = find_gates(graph);
  const std::vector<uint8_t> joins = find_joins(graph, gates);
  std::vector<uint8_t> has_vector_work(graph.size());  // in itself or in what it waits for
  std::vector<Root> streams;
  std::vector<Root> effects;
  for (OpId id = 0; id < graph.size(); ++id) {
    const Operation& operation = graph[id];
    const auto follows_vector_work = [&](const Edge& edge) { return has_vector_work[edge.from] != 0; };
    if (is_vector_work(operation.resource) || std::ranges::any_of(graph.edges(id), follows_vector_work))
      has_vector_work[id] = 1;
    if (operation.purpose == Purpose::stream) {
      streams.push_back({.gate = id, .id = id});
    } else if (is_scalar_work(operation.resource)) {
      effects.push_back({.gate = has_vector_work[id] != 0 ? after_all_streams : no_op, .id = id});
    } else if (operation.purpose == Purpose::effect) {
      effects.push_back({gates[id], operation.place, depths[id], id});
    } else if (joins[id] != 0) {
      effects.push_back({gates[id], 1, 0, id});
    }
  }
  std::sort(effects.begin(), effects.end());
  std::vector<Root> roots(streams.size() + effects.size());
  std::merge(streams.begin(), streams.end(), effects.begin(), effects.end(), roots.begin());
  return roots;
}

}  // namespace

// A depth-first search from each root. The operand with the longest path goes first, so that the others do not wait in
// registers.
std::vector<OpId> by_priority(const Graph& graph) {
  const std::vector<Cycles> depths = find_depths(graph);
  const auto goes_later = [&](OpId a, OpId b) { return std::tie(depths[a], b) < std::tie(depths[b], a); };
  enum class Visit : uint8_t { not_yet, opened, listed };
  std::vector<Visit> visits(graph.size(), Visit::not_yet);
  std::vector<OpId> order;
  order.reserve(graph.size());
  std::vector<OpId> stack;
  for (const Root& root : find_roots(graph, depths)) {
    stack.push_back(root.id);
    while (!stack.empty()) {
      const OpId id = stack.back();
      if (visits[id] != Visit::not_yet) {
        if (std::exchange(visits[id], Visit::listed) == Visit::opened) order.push_back(id);
        stack.pop_back();
        continue;
      }
      visits[id] = Visit::opened;
      const auto first = std::ssize(stack);
      for (const Edge& edge : graph.edges(id)) {
        if (visits[edge.from] == Visit::not_yet) stack.push_back(edge.from);
      }
      if (std::ssize(stack) - first > 1) std::sort(stack.begin() + first, stack.end(), goes_later);
    }
  }
  return order;
}

}  // namespace tpusim::sim
