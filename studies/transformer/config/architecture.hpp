// The shape of a decoder-only transformer, from a Hugging Face config.json.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/json.hpp"

namespace tpusim::transformer {

// Multi-head latent attention (MLA): keys and values are expanded from one short vector for each token.
struct Latent {
  std::optional<int64_t> q_rank;  // if queries pass through a short vector too
  int64_t kv_rank = 0;
  int64_t rope_dim = 0;  // the part of a key that is rotated, which all heads share

  [[nodiscard]] int64_t cached_elements() const { return kv_rank + rope_dim; }
};

struct Experts {
  int64_t count = 0;
  int64_t chosen = 0;  // by each token
  int64_t width = 0;
  int64_t shared_width = 0;  // of the MLP that every token passes as well
  bool has_bias = false;     // the router too
  bool sigmoid_scores = false;
  int64_t groups = 1;  // a token chooses only within its best `kept_groups`
  int64_t kept_groups = 1;
};

// Layers that do the same work, wherever they stand.
struct LayerKind {
  std::optional<int64_t> window;
  bool has_experts = false;
  int64_t count = 0;
};

struct Architecture {
  std::string type;  // the config's model_type
  int64_t layers = 0;
  int64_t width = 0;
  int64_t q_heads = 0;
  int64_t kv_heads = 0;
  int64_t head_dim = 0;
  int64_t v_head_dim = 0;
  int64_t mlp_width = 0;
  int64_t vocab = 0;
  int64_t positions = 0;  // the longest sequence that it was made for
  std::vector<LayerKind> kinds;
  std::optional<Latent> latent;
  std::optional<Experts> experts;
  std::optional<double> score_cap;

  std::string activation;  // as the kernels name it
  bool gated_mlp = false;
  bool layer_norm = false;         // or else RMS norm
  bool post_norms = false;         // attention and the MLP each have a norm after them, as well as before
  bool qk_norm = false;            // each head's queries and keys have one
  bool sinks = false;              // each head has a learned logit that takes part in its softmax
  bool learned_positions = false;  // or else rotary ones
  bool tied_embedding = false;
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
};

// Refuses a family that it does not know.
Architecture read_architecture(const Json& config);

}  // namespace tpusim::transformer
