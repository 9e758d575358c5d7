// The shape of a decoder-only transformer, from a Hugging Face config.json.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/json.hpp"

namespace tpusim::transformer {

struct Architecture {
  std::string type;  // the config's model_type
  int64_t layers = 0;
  int64_t width = 0;
  int64_t q_heads = 0;
  int64_t kv_heads = 0;
  int64_t head_dim = 0;
  int64_t mlp_width = 0;
  int64_t vocab = 0;
  int64_t positions = 0;  // the longest sequence that it was made for
  std::optional<int64_t> sliding_window;

  std::string activation;  // as the kernels name it
  bool gated_mlp = false;
  bool layer_norm = false;         // or else RMS norm
  bool learned_positions = false;  // or else rotary ones
  bool tied_embedding = false;
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
};

// Refuses a family that it does not know. Keys that do not change the work are ignored.
Architecture read_architecture(const Json& config);
// The keys that read_architecture() looks at in this config.
std::vector<std::string> architecture_keys(const Json& config);

}  // namespace tpusim::transformer
