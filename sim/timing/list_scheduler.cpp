#include "sim/timing/list_scheduler.hpp"

#include <algorithm>
#include <numeric>

#include "sim/timing/issue_slots.hpp"
#include "sim/timing/priority.hpp"

namespace tpusim::sim {
namespace {

constexpr int32_t longest_region = 1 << 26;

// By operation.
using Times = std::vector<int32_t>;

Times as_soon_as_possible(const Graph& graph, const Chip& chip) {
  IssueSlots slots(chip);
  Times times(graph.size());
  std::vector<int32_t> latest(graph.size());  // of the vector operations up to each
  int32_t vector_operations = 0;
  int32_t latest_so_far = 0;
  const int32_t window = chip.schedule.window;
  for (OpId id = 0; id < graph.size(); ++id) {
    const Operation& operation = graph[id];
    const bool is_in_window = is_vector_work(operation.resource);
    int32_t ready = is_in_window && vector_operations >= window ? latest[vector_operations - window] : 0;
    for (const Edge& edge : graph.edges(id)) ready = std::max(ready, times[edge.from] + edge.delay);
    const int32_t time = times[id] = static_cast<int32_t>(slots.take(operation, ready));
    if (time > longest_region) refuse_long_region();
    if (is_in_window) latest[vector_operations++] = latest_so_far = std::max(latest_so_far, time);
  }
  return times;
}

// An operation can wait unless that keeps a register taken: it is the last to read a value that cannot wait itself, or
// it takes such a value out of a pipe.
std::vector<uint8_t> find_those_that_can_wait(const Graph& graph) {
  std::vector<OpId> last_reader(graph.size(), no_op);
  for (OpId id = 0; id < graph.size(); ++id) {
    for (const Edge& edge : graph.edges(id)) {
      if (edge.is_read) last_reader[edge.from] = id;
    }
  }
  std::vector<uint8_t> can_wait(graph.size());
  for (OpId id = 0; id < graph.size(); ++id) {
    const Resource resource = graph[id].resource;
    if (graph[id].purpose != Purpose::value || !is_vector_work(resource) || resource == Resource::mxu) continue;
    const bool ends_pipe = resource == Resource::pop || resource == Resource::eup;
    bool waits = true;
    for (const Edge& edge : graph.edges(id)) {
      const bool is_piped = ends_pipe && is_vector_work(graph[edge.from].resource);
      if ((is_piped || last_reader[edge.from] == id) && can_wait[edge.from] == 0) waits = false;
    }
    can_wait[id] = waits ? 1 : 0;
  }
  return can_wait;
}

// List scheduling again, backward in time, around the operations that stay.
void put_off(const Graph& graph, const Chip& chip, Times& times) {
  const std::vector<uint8_t> can_wait = find_those_that_can_wait(graph);
  const int32_t end = std::ranges::max(times);
  IssueSlots slots(chip);
  for (OpId id = 0; id < graph.size(); ++id) {
    if (can_wait[id] == 0) slots.take(graph[id], end - times[id]);
  }
  Times deadlines(graph.size(), end);
  for (OpId id = graph.size(); id-- > 0;) {
    if (can_wait[id] != 0)
      times[id] = std::max(times[id], end - static_cast<int32_t>(slots.take(graph[id], end - deadlines[id])));
    for (const Edge& edge : graph.edges(id))
      deadlines[edge.from] = std::min(deadlines[edge.from], times[id] - edge.delay);
  }
}

// A counting sort, which keeps the order within a cycle.
void sort_by_time(const Graph& graph, const Times& times, Graph& sorted) {
  std::vector<uint32_t> starts(std::ranges::max(times) + 2);
  for (const int32_t time : times) ++starts[time + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<OpId> order(times.size());
  std::vector<OpId> places(times.size());
  for (OpId id = 0; id < graph.size(); ++id) order[places[id] = static_cast<OpId>(starts[times[id]]++)] = id;
  sorted.reorder(graph, order, places);
}

}  // namespace

void interleave(Graph& graph, const Chip& chip) {
  const Graph ranked = by_priority(graph);
  if (ranked.size() == 0) return graph.clear();
  Times times = as_soon_as_possible(ranked, chip);
  put_off(ranked, chip, times);
  sort_by_time(ranked, times, graph);
}

}  // namespace tpusim::sim
