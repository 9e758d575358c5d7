// How a model is cut over a mesh, and what that leaves to one chip.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "studies/transformer/model_job.hpp"

namespace tpusim::transformer {

// Weights, gradients and activations are all bf16.
constexpr int64_t element_bytes = 2;

constexpr int64_t divide_up(int64_t count, int64_t parts) { return (count + parts - 1) / parts; }

// The data axis cuts the batch. The model axis cuts heads, the MLP's width and the vocabulary.
struct Layout {
  Sharding sharding = Sharding::data;  // never automatic
  Mesh mesh;

  // Over how many chips of the data axis each weight is spread.
  [[nodiscard]] int64_t weight_shards() const {
    return sharding == Sharding::fsdp || sharding == Sharding::two_d ? mesh.data : 1;
  }
};

// The one layout that the job asks for, or for `auto` all that divide it. Refuses the job if none does.
std::vector<Layout> layouts_of(const ModelJob& job);
// "2d on the mesh [2, 2]"
std::string to_string(const Layout& layout);

struct Projection {
  std::string name;
  int64_t inputs = 0;
  int64_t outputs = 0;
  bool has_bias = false;

  [[nodiscard]] int64_t elements() const { return inputs * outputs; }
};

// The weights of one part of the model, which are gathered and reduced together.
struct Weights {
  std::vector<Projection> matrices;
  int64_t vector_elements = 0;  // of biases and norms

  [[nodiscard]] int64_t elements() const;
};

// What one chip computes with. Its weights are whole along the data axis.
struct Shard {
  Shard(const ModelJob& job, const Mesh& mesh);

  int64_t sequences;
  int64_t tokens;
  // Sequence parallelism: between the projections, each chip of the model axis keeps a part of the tokens, not all.
  bool splits_tokens;
  int64_t residual_rows;
  int64_t q_heads;
  int64_t kv_heads;
  int64_t mlp_width;

  Projection qkv, output, mlp_up, mlp_down, logits;
  Weights embedding, layer, head;  // a tied table is the embedding's
};

}  // namespace tpusim::transformer
