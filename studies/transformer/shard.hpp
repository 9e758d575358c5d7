// What a mesh leaves to one chip: its tokens, and its part of each weight.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "studies/transformer/layout.hpp"

namespace tpusim::transformer {

// Of activations, and of the weights and gradients that a layer computes with, unless they are quantized.
constexpr int64_t element_bytes = 2;

// Sizes are multiplied as doubles, since those of a job that is far too large overflow an integer.
constexpr double times(auto... factors) { return (static_cast<double>(factors) * ...); }

struct Projection {
  std::string name;
  int64_t inputs = 0;
  int64_t outputs = 0;
  bool has_bias = false;
  WeightFormat format;
  int64_t experts = 0;  // on this chip, each with such a matrix; 0 outside the experts

  [[nodiscard]] int64_t copies() const { return std::max(experts, int64_t{1}); }
  [[nodiscard]] double elements() const { return times(copies(), inputs + (has_bias ? 1 : 0), outputs); }
  [[nodiscard]] double stored_bytes() const {
    return times(copies(), format.bytes(inputs, outputs) + times(has_bias, outputs, element_bytes));
  }
};

// The weights of one part of the model.
struct Weights {
  std::vector<Projection> matrices;
  int64_t vector_elements = 0;  // of norms and sinks
  int64_t count = 1;            // of such parts
};

struct Mlp {
  Projection up;  // with the gate's columns
  Projection down;
};

// Its weights are whole along the data axis.
class Shard {
 public:
  Shard(const ModelJob& job, const Mesh& mesh, int64_t expert_parallel);

  // The embedding's, each kind of layer's, and the head's. A tied table is the embedding's.
  [[nodiscard]] std::vector<Weights> weights() const;

  int64_t sequences;
  int64_t tokens;
  // Sequence parallelism: between the projections, each chip of the model axis keeps a part of the tokens, not all.
  bool splits_tokens;
  int64_t residual_rows;
  int64_t q_heads;
  int64_t kv_heads;

  // Only those that the model has are set.
  Projection embedding, positions, logits;
  Projection qkv, output;
  Projection q_down, q_up, kv_down, kv_up;  // in place of qkv. The model axis does not cut the two that go down.
  Mlp mlp, shared_mlp;
  Projection router, expert_gate, expert_up, expert_down;

 private:
  void cut_attention(const WeightFormat& format);
  [[nodiscard]] Weights layer_weights(const LayerKind& kind) const;

  const Architecture& model_;
};

// Over how many chips of the data axis the same part of a weight is needed, and over how many it is spread.
int64_t replicas_of(const Projection& projection, const ModelJob& job, const Layout& layout);
int64_t shards_of(const Projection& projection, const ModelJob& job, const Layout& layout);

struct ParameterCounts {
  int64_t all = 0;     // a tied table counts once
  int64_t active = 0;  // without the experts that a token does not choose
};

ParameterCounts count_parameters(const ModelJob& job);

}  // namespace tpusim::transformer
