#include "studies/transformer/shard.hpp"

#include <cmath>

namespace tpusim::transformer {

Shard::Shard(const ModelJob& job, const Mesh& mesh, int64_t expert_parallel)
    : sequences(job.batch / mesh.data),
      tokens(sequences * job.new_tokens_per_sequence()),
      splits_tokens(job.mode != Mode::decode && tokens % mesh.model == 0),
      residual_rows(splits_tokens ? tokens / mesh.model : tokens),
      q_heads(job.model.q_heads / mesh.model),
      kv_heads(divide_up(job.model.kv_heads, mesh.model)),
      embedding{"embedding", divide_up(job.model.vocab, mesh.model), job.model.width},
      logits{"logits", job.model.width, embedding.inputs},
      model_(job.model) {
  const WeightFormat format = job.types.experts_only ? WeightFormat() : job.types.weights;
  const auto cut_mlp = [&](const std::string& name, int64_t whole_width) -> Mlp {
    const int64_t width = divide_up(whole_width, mesh.model);
    return {{name + " up", model_.width, (model_.gated_mlp ? 2 : 1) * width, model_.mlp_bias, format},
            {name + " down", width, model_.width, model_.mlp_bias, format}};
  };
  if (model_.learned_positions) positions = {"positions", model_.positions, model_.width};
  cut_attention(format);
  mlp = cut_mlp("mlp", model_.mlp_width);
  if (!model_.experts) return;

  const Experts& experts = *model_.experts;
  const int64_t width = experts.width / expert_cuts(job.mode, mesh, expert_parallel);
  const int64_t local = experts.count / expert_parallel;
  if (experts.shared_width > 0) shared_mlp = cut_mlp("shared expert", experts.shared_width);
  router = {"router", model_.width, experts.count, experts.has_bias};
  expert_up = {"experts up", model_.width, width, experts.has_bias, job.types.weights, local};
  expert_down = {"experts down", width, model_.width, experts.has_bias, job.types.weights, local};
  // Serving joins the gate to this matrix. Training keeps them apart, as MaxText does.
  if (job.trains()) {
    expert_gate = expert_up;
    expert_gate.name = "experts gate";
  } else {
    expert_up.outputs *= 2;
  }
}

void Shard::cut_attention(const WeightFormat& format) {
  const int64_t width = model_.width;
  output = {"output projection", q_heads * model_.v_head_dim, width, model_.output_bias, format};
  if (!model_.latent) {
    qkv = {"qkv projection", width, (q_heads + (2 * kv_heads)) * model_.head_dim, model_.qkv_bias, format};
    return;
  }
  const Latent& latent = *model_.latent;
  if (latent.q_rank) q_down = {"q down", width, *latent.q_rank, model_.qkv_bias, format};
  q_up = {"q up", latent.q_rank.value_or(width), q_heads * model_.head_dim, false, format};
  kv_down = {"kv down", width, latent.cached_elements(), model_.qkv_bias, format};
  kv_up = {"kv up", latent.kv_rank, q_heads * (model_.head_dim - latent.rope_dim + model_.v_head_dim), false, format};
}

Weights Shard::layer_weights(const LayerKind& kind) const {
  Weights layer{.matrices = {qkv, q_down, q_up, kv_down, kv_up, output}, .count = kind.count};
  if (kind.has_experts) {
    layer.matrices.insert(layer.matrices.end(),
                          {router, expert_gate, expert_up, expert_down, shared_mlp.up, shared_mlp.down});
  } else {
    layer.matrices.insert(layer.matrices.end(), {mlp.up, mlp.down});
  }
  layer.vector_elements = (model_.post_norms ? 4 : 2) * (model_.layer_norm ? 2 : 1) * model_.width;
  if (model_.qk_norm) layer.vector_elements += 2 * model_.head_dim;
  if (model_.sinks) layer.vector_elements += q_heads;
  if (model_.latent) layer.vector_elements += model_.latent->q_rank.value_or(0) + model_.latent->kv_rank;
  return layer;
}

std::vector<Weights> Shard::weights() const {
  std::vector<Weights> parts{{.matrices = {embedding, positions}}};
  for (const LayerKind& kind : model_.kinds) parts.push_back(layer_weights(kind));
  parts.push_back({{model_.tied_embedding ? Projection() : logits}, (model_.layer_norm ? 2 : 1) * model_.width});
  for (Weights& part : parts) std::erase_if(part.matrices, [](const Projection& matrix) { return matrix.inputs == 0; });
  return parts;
}

int64_t replicas_of(const Projection& projection, const ModelJob& job, const Layout& layout) {
  return projection.experts > 0 && job.trains() ? layout.mesh.data / job.expert_parallel : layout.mesh.data;
}

int64_t shards_of(const Projection& projection, const ModelJob& job, const Layout& layout) {
  return layout.spreads_weights() ? replicas_of(projection, job, layout) : 1;
}

ParameterCounts count_parameters(const ModelJob& job) {
  double all = 0;
  double idle = 0;
  for (const Weights& part : Shard(job, {}, 1).weights()) {
    all += times(part.count, part.vector_elements);
    for (const Projection& matrix : part.matrices) {
      all += times(part.count, matrix.elements());
      if (matrix.experts > 0)
        idle +=
            times(part.count, matrix.elements() / times(matrix.experts), matrix.experts - job.model.experts->chosen);
    }
  }
  return {std::llround(all), std::llround(all - idle)};
}

}  // namespace tpusim::transformer
