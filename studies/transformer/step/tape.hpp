// Records a forward pass with the operations that give its gradients, as automatic differentiation does. From that it
// works out what the backward pass must save and compute again: only what it reads.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "studies/transformer/remat.hpp"
#include "studies/transformer/step/block.hpp"

namespace tpusim::transformer {

constexpr ArrayId gradient_of(ArrayId array) { return array + 1; }

class Tape {
 public:
  // A new array, and its gradient.
  ArrayId array(double bytes, Array::Use use = Array::Use::activation);
  [[nodiscard]] double bytes_of(ArrayId array) const { return arrays_[array].bytes; }
  // Lets `remat` save the array. Returns it.
  ArrayId named(ArrayId array, Activation name);

  // If the operation is recomputed, `again` runs in place of its kernel.
  void forward(Operation operation, std::optional<KernelCall> again = std::nullopt);
  // These run in the order given, and before those that were recorded earlier.
  void backward(std::vector<Operation> operations);

  [[nodiscard]] Block forward_block(int64_t repeats = 1) const;
  // Both passes as one block, between which nothing waits.
  [[nodiscard]] Block round_trip() const;
  // The forward block, and the backward one.
  [[nodiscard]] std::pair<Block, Block> passes(int64_t repeats, const Remat& remat) const;

 private:
  [[nodiscard]] std::optional<Home> home_of(ArrayId array, const Remat& remat) const;

  std::vector<Array> arrays_;
  std::map<ArrayId, Activation> names_;
  std::vector<Operation> forward_, recomputed_, backward_;
};

}  // namespace tpusim::transformer
