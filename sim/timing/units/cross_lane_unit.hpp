// The cross-lane units (XLUs), `xlu.count` of them. Whatever moves between lanes passes through one.
//
//   instruction          operations
//   reduce, last axis    the ALUs fold each row's vregs into one, and a push and a pop put the result in every lane
//   reduce, other axes   the ALUs alone: a fold, and over sublanes three rounds of a rotation and a combination
//   rotate or permute    a push and a pop for each vreg
//   broadcast a column   the same, if it is in one lane: it came from HBM or from a row
//   transpose            a square of 128 x 128 goes in a vreg at a time, and comes out only when all of it is in
//
// A push holds a unit for `xlu.cycles_per_vreg`, a packed transpose for each of its halves or quarters, and a reduction
// for `xlu.reduce_cycles_per_vreg`. The result comes after `xlu.latency_cycles` or `xlu.transpose_latency_cycles`.
#pragma once

#include "sim/timing/expansion.hpp"

namespace tpusim::sim {

OpId rotate_lanes(Expansion& expansion, OpId vreg);
// Reads an operand that is to be broadcast along its rows.
const Vregs& read_in_every_lane(Expansion& expansion, const Operand& operand);

void expand_reduction(Expansion& expansion, const Instruction& instruction);
void expand_gather(Expansion& expansion, const Instruction& instruction);
// Swaps the last two axes.
Vregs transpose_squares(Expansion& expansion, const Vregs& source, const Type& result);

}  // namespace tpusim::sim
