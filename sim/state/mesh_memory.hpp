// What each chip's HBM holds during a run.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "isa/program.hpp"
#include "isa/values/tensor.hpp"

namespace tpusim::sim {

// Where several chips hold the same part of an output and disagree, the run also leaves the output as this chip has it.
std::string name_on_chip(const std::string& output, int chip);

class MeshMemory {
 public:
  // Shares out the inputs of `whole`, and adds the other tensors to it. `is_needed` is by tensor. The program and
  // `whole` must outlive this.
  MeshMemory(const Program& program, const std::vector<bool>& is_needed, Tensors& whole);

  // Null if the tensor's values are not needed.
  [[nodiscard]] std::byte* contents(int chip, int tensor) const {
    Tensor* const held = held_[chip][tensor];
    return held == nullptr ? nullptr : held->bytes.data();
  }
  // Puts the chips' outputs together in `whole`.
  void collect_outputs();

 private:
  void collect(int tensor);

  const Program& program_;
  Tensors& whole_;
  std::deque<Tensor> shards_;
  std::vector<std::vector<Tensor*>> held_;  // by chip, then by tensor
};

}  // namespace tpusim::sim
