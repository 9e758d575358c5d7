// The scalar unit: `scalar.slots` operations a cycle. It also describes each DMA, one at a time.
//
//   instruction    takes                                        when
//   arithmetic     the instruction table's slots, in a chain
//   SMEM load      one slot                                     its result after `scalar.load_latency_cycles`
//   tile read      an ALU slot, then one of its own             `scalar.tile_read_cycles` apart
//   step           the whole unit for `scalar.step_cycles`
//   DMA start      the whole unit for `dma.issue_cycles`        after the region's accesses to its buffers
//   DMA wait       the whole unit for `dma.wait_cycles`         when all else in the region has ended
//   branch         one slot                                     `scalar.branch_cycles` before the region ends
//
// An instruction with a guard takes its slots even when it is skipped.
#pragma once

#include "sim/timing/expansion.hpp"
#include "sim/timing/units/vmem_ports.hpp"

namespace tpusim::sim {

class ScalarUnit {
 public:
  ScalarUnit(Expansion& expansion, VmemPorts& ports) : expansion_(expansion), ports_(ports) {}

  void expand(const Instruction& instruction);

 private:
  OpId issue(Resource resource, int32_t slots, int32_t latency);
  void follow_accesses(const Instruction& instruction);
  void compute(const Instruction& instruction);

  Expansion& expansion_;
  VmemPorts& ports_;
  OpId last_dma_ = no_op;
};

}  // namespace tpusim::sim
