// The transcendental pipe (EUP). It computes 2^x, log2, reciprocal, rsqrt and tanh, a vreg at a time.
//
//   operation   what it does                                   when
//   ALU         scales the operand, as exp and log need        the instruction table's slots, less one
//   push        hands it to the pipe, from an ALU slot         one every `eup.cycles_per_vreg`
//   pop         takes the result into a register               `eup.latency_cycles` after the push
#pragma once

#include "sim/timing/expansion.hpp"

namespace tpusim::sim {

inline OpId transcendental(Expansion& expansion, std::span<const OpId> operands, int64_t slots) {
  Graph& graph = expansion.graph;
  graph.read(expansion.alu(operands, slots - 1));
  graph.follow(expansion.add({.resource = Resource::alu}), 0);
  return expansion.pop(expansion.add({.resource = Resource::eup}), expansion.chip.eup.latency_cycles);
}

}  // namespace tpusim::sim
