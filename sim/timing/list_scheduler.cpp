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

Times as_soon_as_possible(const Graph& graph, std::span<const OpId> order, const Chip& chip) {
  IssueSlots slots(chip);
  Times times(graph.size());
  std::vector<int32_t> latest;  // of the vector operations up to each
  latest.reserve(order.size());
  const auto window = static_cast<size_t>(chip.schedule.window);
  for (const OpId id : order) {
    const Operation& operation = graph[id];
    const bool is_in_window = is_vector_work(operation.resource);
    int32_t ready = is_in_window && latest.size() >= window ? latest[latest.size() - window] : 0;
    for (const Edge& edge : graph.edges(id)) ready = std::max(ready, times[edge.from] + edge.delay);
    times[id] = static_cast<int32_t>(slots.take(operation, ready));
    if (times[id] > longest_region) refuse_long_region();
    if (is_in_window) latest.push_back(std::max(times[id], latest.empty() ? 0 : latest.back()));
  }
  return times;
}

// An operation can wait unless that keeps a register taken: it is the last to read a value that cannot wait itself, or
// it takes such a value out of a pipe.
std::vector<uint8_t> find_those_that_can_wait(const Graph& graph, std::span<const OpId> order) {
  std::vector<OpId> last_reader(graph.size(), no_op);
  for (const OpId id : order) {
    for (const Edge& edge : graph.edges(id)) {
      if (edge.is_read) last_reader[edge.from] = id;
    }
  }
  std::vector<uint8_t> can_wait(graph.size());
  for (const OpId id : order) {
    const Operation& operation = graph[id];
    bool waits = operation.purpose == Purpose::value && is_vector_work(operation.resource) &&
                 operation.resource != Resource::mxu;
    for (const Edge& edge : graph.edges(id)) {
      const bool is_piped = (operation.resource == Resource::pop || operation.resource == Resource::eup) &&
                            is_vector_work(graph[edge.from].resource);
      if ((is_piped || last_reader[edge.from] == id) && can_wait[edge.from] == 0) waits = false;
    }
    can_wait[id] = waits ? 1 : 0;
  }
  return can_wait;
}

// List scheduling again, backward in time, around the operations that stay.
void put_off(const Graph& graph, std::span<const OpId> order, const Chip& chip, Times& times) {
  const std::vector<uint8_t> can_wait = find_those_that_can_wait(graph, order);
  const int32_t end = std::ranges::max(times);
  IssueSlots slots(chip);
  for (const OpId id : order) {
    if (can_wait[id] == 0) slots.take(graph[id], end - times[id]);
  }
  Times deadlines(graph.size(), end);
  for (size_t i = order.size(); i-- > 0;) {
    const OpId id = order[i];
    if (can_wait[id] != 0)
      times[id] = std::max(times[id], end - static_cast<int32_t>(slots.take(graph[id], end - deadlines[id])));
    for (const Edge& edge : graph.edges(id))
      deadlines[edge.from] = std::min(deadlines[edge.from], times[id] - edge.delay);
  }
}

// A counting sort, which keeps the order within a cycle.
std::vector<OpId> by_time(std::span<const OpId> order, const Times& times) {
  std::vector<uint32_t> starts(std::ranges::max(times) + 2);
  for (const OpId id : order) ++starts[times[id] + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<OpId> sorted(order.size());
  for (const OpId id : order) sorted[starts[times[id]]++] = id;
  return sorted;
}

}  // namespace

std::vector<OpId> interleave(const Graph& graph, const Chip& chip) {
  const std::vector<OpId> order = by_priority(graph);
  if (order.empty()) return {};
  Times times = as_soon_as_possible(graph, order, chip);
  put_off(graph, order, chip, times);
  return by_time(order, times);
}

}  // namespace tpusim::sim
