// Instructions that move elements without computing on them. What they cost depends on how far the elements go.
//
//   movement           example                                       for each vreg that is read
//   whole vregs        a broadcast, or a slice at a multiple of 128   nothing: it only renames registers
//   across sublanes    a slice from row 3                             `vpu.shuffle_slots` ALU operations
//   across lanes       a slice from column 64                         a rotation in a cross-lane unit, and a select
#pragma once

#include "sim/timing/expansion.hpp"

namespace tpusim::sim {

// broadcast, reshape, slice, concat, bitcast, transpose and roll.
void expand_rearrangement(Expansion& expansion, const Instruction& instruction);

}  // namespace tpusim::sim
