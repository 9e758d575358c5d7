#include "sim/timing/bundler.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <utility>

#include "isa/type.hpp"
#include "sim/timing/issue_slots.hpp"
#include "sim/timing/ledger.hpp"

namespace tpusim::sim {
namespace {

constexpr int32_t never_read = std::numeric_limits<int32_t>::max();

struct Value {
  int32_t issued = 0;  // of its operation, or of its latest load
  int32_t ready = 0;   // in its register
  int32_t last_read = 0;
  int32_t stored = -1;             // when it was spilled
  int32_t next_read = never_read;  // a place in the order
  int32_t resident = -1;           // its place among those in registers
};

class Bundler {
 public:
  Bundler(const Graph& graph, const Chip& chip, int64_t registers, RegionTiming& timing)
      : graph_(graph),
        chip_(chip),
        timing_(timing),
        slots_(chip),
        ledger_(timing),
        values_(graph.size()),
        free_(registers, 0),
        spare_(static_cast<size_t>(chip.vpu.registers / 8)) {}

  int64_t run() {
    // For each edge that reads a value, where the value is read next.
    std::vector<int32_t> read_again(graph_.edge_count());
    for (OpId id = graph_.size(); id-- > 0;) {
      const std::span edges = graph_.edges(id);
      for (size_t i = edges.size(); i-- > 0;) {
        if (edges[i].is_read)
          read_again[graph_.first_edge(id) + i] = std::exchange(values_[edges[i].from].next_read, id);
      }
    }
    for (OpId id = 0; id < graph_.size(); ++id) {
      place_ = id;
      if (graph_[id].resource != Resource::load) issue(id, std::span(read_again).subspan(graph_.first_edge(id)));
    }
    ledger_.settle(chip_);
    return most_spilled_;
  }

 private:
  void issue(OpId id, std::span<const int32_t> read_again) {
    const Operation& operation = graph_[id];
    const std::span edges = graph_.edges(id);
    Cycles ready = 0;
    for (const Edge& edge : edges) {
      const Value& value = values_[edge.from];
      if (edge.is_read && value.resident < 0) load(edge.from);
      ready = std::max<Cycles>(ready, edge.is_read ? value.ready : value.issued + edge.delay);
    }
    if (operation.writes_vreg) ready = std::max(ready, take_register());
    const int32_t cycle = reserve(operation.resource, operation.slots, ready, operation);
    if (operation.work > 0) ledger_.charge(Resource::mxu, cycle, operation.work, operation.instruction);
    if (operation.resource != Resource::none)
      ledger_.cover(operation.instruction, cycle, cycle + std::max(operation.latency, 1));

    for (size_t i = 0; i < edges.size(); ++i) {
      if (!edges[i].is_read) continue;
      Value& value = values_[edges[i].from];
      value.last_read = std::max(value.last_read, cycle);
      next_reads_[value.resident] = value.next_read = read_again[i];
      if (value.next_read == never_read) retire(value);
    }
    Value& made = values_[id];
    made.issued = cycle;
    if (!operation.writes_vreg) return;
    admit(id, cycle + operation.latency);
    if (made.next_read == never_read) retire(made);
  }

  int32_t reserve(Resource resource, int32_t slots, Cycles ready, const Operation& on_behalf_of) {
    if (resource == Resource::load) timing_.vmem_read_bytes += slots * vreg_bytes;
    if (resource == Resource::store) timing_.vmem_write_bytes += slots * vreg_bytes;
    return static_cast<int32_t>(slots_.take(resource, slots, ready, [&](Cycles cycle, double cycles) {
      ledger_.charge(resource, cycle, cycles, on_behalf_of.instruction);
    }));
  }

  // From its buffer, or from where it was spilled.
  void load(OpId id) {
    const Operation& operation = graph_[id];
    Value& value = values_[id];
    Cycles ready = take_register();
    const bool is_spilled = value.stored >= 0;
    if (is_spilled) {
      ready = std::max<Cycles>(ready, value.stored + chip_.vmem.reload_cycles);
    } else {
      for (const Edge& edge : graph_.edges(id)) ready = std::max<Cycles>(ready, values_[edge.from].issued + edge.delay);
    }
    const int32_t cycle = reserve(Resource::load, is_spilled ? 1 : operation.slots, ready, operation);
    if (!is_spilled) {
      value.issued = cycle;
      ledger_.cover(operation.instruction, cycle, cycle + 1);
    }
    admit(id, cycle + load_latency);
  }

  // Returns when the register is free. A few are kept spare, or each operation would wait for the one before.
  Cycles take_register() {
    if (free_.size() <= spare_ && !residents_.empty()) evict();
    if (free_.empty()) return 0;
    const Cycles freed = free_.front();
    free_.pop_front();
    return freed;
  }

  void evict() {
    int32_t furthest = 0;
    for (const int32_t next_read : next_reads_) furthest = std::max(furthest, next_read);
    if (furthest == place_) return;
    const OpId id = residents_[std::ranges::find(next_reads_, furthest) - next_reads_.begin()];
    const Operation& operation = graph_[id];
    Value& value = values_[id];
    if (operation.resource != Resource::load && value.stored < 0) {
      value.stored = reserve(Resource::store, 1, value.ready, operation);
      value.last_read = std::max(value.last_read, value.stored);
      ledger_.stall(value.stored, chip_.schedule.spill_cycles, operation.instruction);
      most_spilled_ = std::max(most_spilled_, ++spilled_);
      ++timing_.instructions[operation.instruction - timing_.first_instruction].spilled_vregs;
    }
    release(value);
  }

  void admit(OpId id, int32_t ready) {
    Value& value = values_[id];
    value.ready = value.last_read = ready;
    value.resident = static_cast<int32_t>(residents_.size());
    residents_.push_back(id);
    next_reads_.push_back(value.next_read);
  }

  void retire(Value& value) {
    if (value.stored >= 0) --spilled_;
    release(value);
  }

  void release(Value& value) {
    free_.push_back(value.last_read);
    values_[residents_.back()].resident = value.resident;
    residents_[value.resident] = residents_.back();
    next_reads_[value.resident] = next_reads_.back();
    residents_.pop_back();
    next_reads_.pop_back();
    value.resident = -1;
  }

  const Graph& graph_;
  const Chip& chip_;
  RegionTiming& timing_;
  IssueSlots slots_;
  Ledger ledger_;
  std::vector<Value> values_;        // by operation
  std::vector<OpId> residents_;      // the values that are in registers
  std::vector<int32_t> next_reads_;  // of those
  std::deque<int32_t> free_;         // when each free register was last read, in the order in which they came free
  size_t spare_;
  int32_t place_ = 0;
  int64_t spilled_ = 0;
  int64_t most_spilled_ = 0;
};

}  // namespace

int64_t bundle(const Graph& graph, const Chip& chip, int64_t registers, RegionTiming& timing) {
  return Bundler(graph, chip, registers, timing).run();
}

}  // namespace tpusim::sim
