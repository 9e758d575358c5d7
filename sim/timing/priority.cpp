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

// What lies before and after an operation in the graph.
struct Standing {
  Cycles depth = 0;                    // the longest path to it
  OpId needed_by = after_all_streams;  // the first operation of a stream that needs it, or is it
  OpId gate = no_op;                   // the last of a stream that it must follow
  bool is_needed = false;
  bool has_vector_work = false;  // in itself or in what it waits for
};

void find_needs(const Graph& graph, std::span<Standing> standings) {
  for (OpId id = graph.size(); id-- > 0;) {
    Standing& own = standings[id];
    if (graph[id].purpose == Purpose::stream) own.needed_by = id;
    if (graph[id].purpose != Purpose::value) own.is_needed = true;
    if (!own.is_needed) continue;
    for (const Edge& edge : graph.edges(id)) {
      Standing& earlier = standings[edge.from];
      earlier.is_needed = true;
      earlier.needed_by = std::min(earlier.needed_by, own.needed_by);
    }
  }
}

// Fills in the rest of the standings. Scalar work comes first, or last if it waits for vector work.
std::vector<Root> find_roots(const Graph& graph, std::span<Standing> standings) {
  std::vector<Root> streams;
  std::vector<Root> effects;
  for (OpId id = 0; id < graph.size(); ++id) {
    const Operation& operation = graph[id];
    Standing own = standings[id];
    own.has_vector_work = is_vector_work(operation.resource);
    if (operation.purpose == Purpose::stream) own.gate = id;
    int streams_read = 0;
    for (const Edge& edge : graph.edges(id)) {
      const Standing& earlier = standings[edge.from];
      own.depth = std::max(own.depth, earlier.depth + edge.delay);
      own.gate = std::max(own.gate, earlier.gate);
      own.has_vector_work |= earlier.has_vector_work;
      streams_read += edge.is_read && earlier.gate != no_op ? 1 : 0;
    }
    // One that lies between two streams waits for the first that needs it, since its result would only take a register
    // until then.
    const bool feeds_stream = own.needed_by != after_all_streams;
    if (own.gate != no_op && feeds_stream) own.gate = std::max(own.gate, own.needed_by);
    standings[id] = own;

    if (operation.purpose == Purpose::stream) {
      streams.push_back({.gate = id, .id = id});
    } else if (is_scalar_work(operation.resource)) {
      effects.push_back({.gate = own.has_vector_work ? after_all_streams : no_op, .id = id});
    } else if (operation.purpose == Purpose::effect) {
      effects.push_back({own.gate, operation.place, own.depth, id});
    } else if (own.is_needed && !feeds_stream && streams_read > 1) {
      // It joins two results of streams and so frees a register, and does not wait for the store that needs it.
      // Otherwise a long sum of products would keep all its terms.
      effects.push_back({own.gate, 1, 0, id});
    }
  }
  std::stable_sort(effects.begin(), effects.end());  // quicker than sort() on these long rising runs
  std::vector<Root> roots(streams.size() + effects.size());
  std::merge(streams.begin(), streams.end(), effects.begin(), effects.end(), roots.begin());
  return roots;
}

}  // namespace

// A depth-first search from each root. The operand with the longest path goes first, so that the others do not wait in
// registers.
Graph by_priority(const Graph& graph) {
  std::vector<Standing> standings(graph.size());
  find_needs(graph, standings);
  const auto goes_later = [&](OpId a, OpId b) {
    return std::tie(standings[a].depth, b) < std::tie(standings[b].depth, a);
  };
  constexpr OpId not_seen = -1;
  constexpr OpId opened = -2;
  std::vector<OpId> ranks(graph.size(), not_seen);
  Graph ranked;
  ranked.reserve_as_for(graph);
  std::vector<OpId> stack;
  for (const Root& root : find_roots(graph, standings)) {
    stack.push_back(root.id);
    while (!stack.empty()) {
      const OpId id = stack.back();
      if (ranks[id] == not_seen) {
        ranks[id] = opened;
        const auto first = std::ssize(stack);
        for (const Edge& edge : graph.edges(id)) {
          if (ranks[edge.from] == not_seen) stack.push_back(edge.from);
        }
        const auto pushed = std::ssize(stack) - first;
        if (pushed == 2 && goes_later(stack[first + 1], stack[first])) std::swap(stack[first], stack[first + 1]);
        if (pushed > 2) std::sort(stack.begin() + first, stack.end(), goes_later);
        if (pushed > 0) continue;
      }
      if (ranks[id] == opened) ranks[id] = ranked.add_copy(graph, id, ranks);
      stack.pop_back();
    }
  }
  return ranked;
}

}  // namespace tpusim::sim
