// The vector unit (VPU): `vpu.slots` ALUs, each a whole vreg wide, with a latency of `vpu.latency_cycles`.
//
//   instruction      ALU operations for each vreg of the result
//   elementwise      the instruction table's slots
//   on narrow types  unpack each operand, compute each half or quarter in 32 bits, and pack; but just the slots if the
//                    instruction only moves bits, or if the type is bf16 and the chip has `vpu.native_bf16`
//   convert          one, another between integer and float, and another for each further halving or doubling
//
// A vreg whose operands are those of its left neighbour is not computed again.
#pragma once

#include "sim/timing/expansion.hpp"

namespace tpusim::sim {

void expand_elementwise(Expansion& expansion, const Instruction& instruction);
void expand_conversion(Expansion& expansion, const Instruction& instruction);

}  // namespace tpusim::sim
