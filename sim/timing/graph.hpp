// The dependence graph of a region: operations on single vector registers (vregs), and what each must wait for.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "isa/chip.hpp"

namespace tpusim::sim {

// The issue slots that an operation takes. The matrix units have none: each takes its operations in a fixed order,
// which the graph's edges state.
enum class Resource : uint8_t { mxu, alu, eup, xlu, load, store, pop, dma, scalar, none };
constexpr size_t resource_count = 10;

constexpr bool is_scalar_work(Resource resource) { return resource == Resource::scalar || resource == Resource::dma; }
constexpr bool is_vector_work(Resource resource) { return !is_scalar_work(resource) && resource != Resource::none; }

// An operation, and also the vreg that it writes.
using OpId = int32_t;
// In place of an operation: a constant, which takes no register and is always ready.
constexpr OpId no_op = -1;

constexpr int32_t load_latency = 1;

struct Edge {
  OpId from = no_op;
  int32_t delay : 31 = 0;    // cycles from that operation's issue to this one's
  bool is_read : 1 = false;  // of that operation's vreg; otherwise the edge only keeps the two in order
};

// Why an operation is in the schedule.
enum class Purpose : uint8_t {
  value,   // only if another needs it
  stream,  // it is part of the flow of rows through a matrix unit
  effect,  // it changes memory or the scalar state
};

struct Operation {
  Resource resource = Resource::none;
  Purpose purpose = Purpose::value;
  bool writes_vreg = false;
  int32_t slots = 1;    // of its resource; it issues with the last of them
  int32_t latency = 0;  // from its issue until its result can be used
  float work = 0;       // for a feed of a matrix unit: its cycles, over the number of units
  float place = 0;      // for an effect: how far through its tile it lies, from 0 to 1
  int32_t instruction = 0;
  uint32_t edges_end = 0;
};

// Throws ErrorKind::does_not_fit, for a region of millions of operations or cycles.
[[noreturn]] void refuse_long_region();

// Every edge comes from an earlier operation.
class Graph {
 public:
  [[nodiscard]] OpId size() const { return static_cast<OpId>(operations_.size()); }
  [[nodiscard]] const Operation& operator[](OpId id) const { return operations_[id]; }
  [[nodiscard]] size_t edge_count() const { return edges_.size(); }
  [[nodiscard]] uint32_t first_edge(OpId id) const { return id == 0 ? 0 : operations_[id - 1].edges_end; }
  [[nodiscard]] std::span<const Edge> edges(OpId id) const {
    return {edges_.data() + first_edge(id), edges_.data() + operations_[id].edges_end};
  }

  // These two give the next operation an edge. They ignore `no_op`.
  void read(OpId vreg) {
    if (vreg != no_op) edges_.push_back({vreg, operations_[vreg].latency, operations_[vreg].writes_vreg});
  }
  void follow(OpId earlier, int32_t delay) {
    if (earlier != no_op) edges_.push_back({earlier, delay, false});
  }
  OpId add(Operation operation) {
    if (size() == most_operations) refuse_long_region();
    operation.edges_end = static_cast<uint32_t>(edges_.size());
    operations_.push_back(operation);
    return size() - 1;
  }
  // Adds an operation of another graph. `renamed` gives the ids here of those that it follows.
  OpId add_copy(const Graph& other, OpId id, std::span<const OpId> renamed) {
    for (const Edge& edge : other.edges(id)) edges_.emplace_back(edge).from = renamed[edge.from];
    operations_.emplace_back(other[id]).edges_end = static_cast<uint32_t>(edges_.size());
    return size() - 1;
  }
  // Becomes another graph with its operations in a new order. `renamed` is the inverse of `order`.
  void reorder(const Graph& other, std::span<const OpId> order, std::span<const OpId> renamed);
  void reserve_as_for(const Graph& other) {
    operations_.reserve(other.operations_.size());
    edges_.reserve(other.edges_.size());
  }
  void clear() {
    operations_.clear();
    edges_.clear();
  }

 private:
  // Scheduling then takes about a gigabyte.
  static constexpr OpId most_operations = 1 << 23;

  std::vector<Operation> operations_;
  std::vector<Edge> edges_;
};

}  // namespace tpusim::sim
