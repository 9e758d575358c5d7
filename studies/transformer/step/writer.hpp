// The pieces that every part of a model is made of. Each goes on the tape with its gradients and its collectives.
// The cuts along the model axis are Megatron-LM's.
#pragma once

#include <optional>
#include <string>

#include "studies/transformer/step/calls.hpp"
#include "studies/transformer/step/tape.hpp"

namespace tpusim::transformer {

class Writer {
 public:
  Writer(const ModelJob& step, const Layout& cut)
      : job(step), model(step.model), layout(cut), shard(step, cut.mesh, step.expert_parallel) {}

  ArrayId matrix(int64_t rows, int64_t cols) { return tape.array(times(element_bytes, rows, cols)); }
  // One chip's part of what passes from layer to layer.
  ArrayId residual() { return matrix(shard.residual_rows, model.width); }

  // The projection's matrix, gathered if it is spread. Its gradient is summed over the chips that need the same.
  ArrayId weights(const Projection& projection);
  ArrayId project(const Projection& projection, ArrayId x, int64_t rows);
  ArrayId project(const Projection& projection, ArrayId x, int64_t rows, const Products& calls);

  // A kernel whose gradient reads nothing but that of its result.
  ArrayId linear(const std::string& name, KernelCall forward, KernelCall backward, ArrayId x, ArrayId result);
  // `inputs` hold the gate's and the plain columns, together or apart.
  ArrayId activate(const std::vector<ArrayId>& inputs, int64_t rows, int64_t cols);

  ArrayId norm(const std::string& name, ArrayId x, int64_t rows, int64_t cols);
  // The norm before attention, an MLP or the logits. It first adds `update` to the residual `x`; without one, the
  // update is the previous block's, and `x` already stands for the sum.
  ArrayId residual_norm(ArrayId x, std::optional<ArrayId> update = std::nullopt);

  // These two enter and leave a part that the model axis cuts.
  ArrayId gather_tokens(ArrayId x, Along along = Along::model);
  ArrayId sum_partial_results(ArrayId x, Along along = Along::model);

  // Nothing, if there is only one chip along it.
  void exchange(const std::string& name, const Exchange& exchange, ArrayId x, ArrayId result);
  [[nodiscard]] int64_t chips(Along along) const;

  const ModelJob& job;
  const Architecture& model;
  const Layout layout;
  const Shard shard;
  Tape tape;
};

}  // namespace tpusim::transformer
