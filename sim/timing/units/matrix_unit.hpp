// The matrix units (MXUs): `mxu.count` systolic arrays of side `mxu.size`, with stationary weights.
//
//   operation   what it does                                      when
//   push        moves a vreg of the right operand to the          `push_cycles_per_row` for each row of the square,
//               staging buffer, transposing it if asked           once the square before it has been latched
//   feed        sends a vreg's rows of the left operand through   `rows_per_cycle`; the first feed latches the square
//   pop         takes 8 x 128 sums from the result queue          `latency_cycles` after their feed
//   add         joins the sums of two squares, in the ALUs        unless the array `accumulates`
//
// An array takes its operations strictly in order. A short side is padded, and the padding is pushed and popped too.
// Narrow types go faster by the chip's speedup for them.
//
// Each square of weights goes to the array that has had the least work. If it would give that array more than its
// share of the region's work, several arrays take a copy of it and split its rows.
#pragma once

#include <vector>

#include "isa/analysis/regions.hpp"
#include "sim/timing/expansion.hpp"

namespace tpusim::sim {

class MatrixUnit {
 public:
  // The end of one array's sequence of operations.
  struct Array {
    double work = 0;     // the cycles of the squares that it was given
    OpId latch = no_op;  // the first feed of the square that it holds
    OpId last_feed = no_op;
    int32_t last_feed_cycles = 0;
    double feed_clock = 0;  // keeps the fractions of a cycle, so that the rate is exact
  };

  MatrixUnit(Expansion& expansion, Region region);

  void multiply(const Instruction& instruction);
  // Of the region's products, without padding.
  [[nodiscard]] int64_t flops() const { return flops_; }

 private:
  Expansion& expansion_;
  std::vector<Array> arrays_;
  double fair_share_ = 0;  // of the region's work, for each array
  int64_t flops_ = 0;
};

}  // namespace tpusim::sim
