// Builds a region's graph, an instruction at a time. It knows which operations make each tile and scalar, and the
// units in units/ say which operations an instruction takes.
#pragma once

#include <initializer_list>
#include <map>
#include <span>
#include <vector>

#include "isa/program.hpp"
#include "sim/timing/carried_tiles.hpp"
#include "sim/timing/graph.hpp"
#include "sim/timing/vregs.hpp"

namespace tpusim::sim {

// Everything that it is given must outlive it.
class Expansion {
 public:
  Expansion(const Chip& figures, const Stage& expanded, std::span<const Home> homes, Graph& built)
      : chip(figures), stage(expanded), graph(built), homes_(homes) {}

  const Chip& chip;
  const Stage& stage;
  Graph& graph;

  // Makes the instruction at this position the current one.
  void begin(int position);
  // Keeps the tiles that later regions need.
  void finish();

  // A literal or a scalar has no vregs.
  Vregs& read(const Operand& operand);
  // These two set the current instruction's result.
  void write(Vregs tile);
  void write(OpId scalar);

  // Adds an operation of the current instruction, with the edges that the graph was given since the last one.
  OpId add(Operation operation) {
    graph.follow(scalars_ready_, 0);
    operation.instruction = position_;
    return graph.add(operation);
  }
  // A chain of ALU operations, of which the first reads `inputs`. With none, the result is the first input.
  OpId alu(std::span<const OpId> inputs, int64_t operations = 1) {
    OpId result = inputs.front();
    for (int64_t i = 0; i < operations; ++i) {
      graph.read(result);
      for (const OpId input : inputs.subspan(i == 0 ? 1 : inputs.size())) graph.read(input);
      result = add({.resource = Resource::alu, .writes_vreg = true, .latency = chip.vpu.latency_cycles});
    }
    return result;
  }
  OpId alu(std::initializer_list<OpId> inputs, int64_t operations = 1) { return alu(std::span(inputs), operations); }
  // Takes a result from the queue of a matrix unit, a cross-lane unit or the transcendental pipe into a register.
  OpId pop(OpId pushed, int32_t delay, Purpose purpose = Purpose::value) {
    graph.follow(pushed, delay);
    return add({.resource = Resource::pop, .purpose = purpose, .writes_vreg = true, .latency = 1});
  }
  OpId load(int32_t slots = 1) {
    return add({.resource = Resource::load, .writes_vreg = true, .slots = slots, .latency = load_latency});
  }
  OpId store(float place, int32_t slots = 1) {
    return add({.resource = Resource::store, .purpose = Purpose::effect, .slots = slots, .latency = 1, .place = place});
  }
  // Stands for the current instruction's scalar operands, spread over a tile.
  [[nodiscard]] OpId scalars_ready() const { return scalars_ready_; }

 private:
  struct Tile {
    Vregs vregs;
    int written_at = -1;  // the position of the region's last instruction that set it
  };

  std::span<const Home> homes_;
  std::map<int, Tile> tiles_;
  std::map<int, OpId> scalars_;
  Vregs constant_;
  int position_ = 0;
  OpId scalars_ready_ = no_op;
};

}  // namespace tpusim::sim
