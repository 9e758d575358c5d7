#include "studies/transformer/shard.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace tpusim::transformer {
namespace {

// Why the mesh does not divide the job, or "".
std::string misfit(const ModelJob& job, const Mesh& mesh) {
  const Architecture& model = job.model;
  const auto uncut = [&](int64_t count, const char* what) {
    return fmt::format("the model's {} {} do not divide over the {} chips of the model axis; give a mesh with fewer",
                       count, what, mesh.model);
  };
  if (model.q_heads % mesh.model != 0) return uncut(model.q_heads, "heads");
  // With more chips than KV heads, several hold the same one.
  if (model.kv_heads % mesh.model != 0 && mesh.model % model.kv_heads != 0) return uncut(model.kv_heads, "KV heads");
  if (model.mlp_width % mesh.model != 0) return uncut(model.mlp_width, "MLP columns");
  if (job.batch % mesh.data == 0) return "";
  return fmt::format("the batch of {} does not divide over the {} chips of the data axis; {} does", job.batch,
                     mesh.data, divide_up(job.batch, mesh.data) * mesh.data);
}

std::vector<Mesh> meshes_of(const ModelJob& job) {
  if (job.mesh) return {*job.mesh};
  std::vector<Mesh> meshes;
  for (int64_t model = 1; model <= job.slice.chips(); ++model) {
    if (job.slice.chips() % model == 0) meshes.push_back({job.slice.chips() / model, model});
  }
  return meshes;
}

// The mesh nearest to a square among those that divide the job, or among all if none does.
Mesh two_d_mesh(const ModelJob& job) {
  const auto rank = [&](const Mesh& mesh) {
    const bool has_two_axes = mesh.data > 1 && mesh.model > 1;
    return std::tuple(!has_two_axes, !misfit(job, mesh).empty(), std::max(mesh.data, mesh.model), mesh.model);
  };
  return std::ranges::min(meshes_of(job), {}, rank);
}

Mesh named_mesh(const ModelJob& job) {
  if (job.sharding == Sharding::two_d) return two_d_mesh(job);
  if (job.sharding == Sharding::tensor) return job.mesh.value_or(Mesh{1, job.slice.chips()});
  if (job.mesh && job.mesh->model > 1) {
    refuse("the mesh [{}, {}] has a model axis, which {} sharding does not use; drop it, or choose 2d or tensor",
           job.mesh->data, job.mesh->model, name(job.sharding));
  }
  return {job.slice.chips(), 1};
}

std::vector<Layout> every_layout(const ModelJob& job) {
  std::vector<Layout> layouts;
  for (const Mesh& mesh : meshes_of(job)) {
    if (!misfit(job, mesh).empty()) continue;
    layouts.push_back({mesh.model == 1 ? Sharding::data : Sharding::tensor, mesh});
    if (mesh.data > 1) layouts.push_back({mesh.model == 1 ? Sharding::fsdp : Sharding::two_d, mesh});
  }
  return layouts;
}

}  // namespace

std::vector<Layout> layouts_of(const ModelJob& job) {
  if (job.sharding == Sharding::automatic) {
    std::vector<Layout> layouts = every_layout(job);
    if (!layouts.empty()) return layouts;
    std::string reasons;
    for (const Mesh& mesh : meshes_of(job))
      reasons += fmt::format("\n  on [{}, {}], {}", mesh.data, mesh.model, misfit(job, mesh));
    refuse("no mesh divides the model and the batch; change the batch, or the slice{}", reasons);
  }
  const Layout layout{job.sharding, named_mesh(job)};
  if (const std::string reason = misfit(job, layout.mesh); !reason.empty()) refuse("{}: {}", to_string(layout), reason);
  return {layout};
}

std::string to_string(const Layout& layout) {
  return fmt::format("{} on the mesh [{}, {}]", name(layout.sharding), layout.mesh.data, layout.mesh.model);
}

int64_t Weights::elements() const {
  int64_t sum = vector_elements;
  for (const Projection& matrix : matrices) sum += matrix.elements();
  return sum;
}

Shard::Shard(const ModelJob& job, const Mesh& mesh)
    : sequences(job.batch / mesh.data),
      tokens(sequences * job.new_tokens_per_sequence()),
      splits_tokens(job.mode != Mode::decode && tokens % mesh.model == 0),
      residual_rows(splits_tokens ? tokens / mesh.model : tokens),
      q_heads(job.model.q_heads / mesh.model),
      kv_heads(divide_up(job.model.kv_heads, mesh.model)),
      mlp_width(job.model.mlp_width / mesh.model),
      qkv{"qkv projection", job.model.width, (q_heads + (2 * kv_heads)) * job.model.head_dim, job.model.qkv_bias},
      output{"output projection", q_heads * job.model.head_dim, job.model.width, job.model.output_bias},
      mlp_up{"mlp up", job.model.width, (job.model.gated_mlp ? 2 : 1) * mlp_width, job.model.mlp_bias},
      mlp_down{"mlp down", mlp_width, job.model.width, job.model.mlp_bias},
      logits{"logits", job.model.width, divide_up(job.model.vocab, mesh.model)} {
  const Architecture& model = job.model;
  const int64_t norm_elements = (model.layer_norm ? 2 : 1) * model.width;
  embedding = {{{"embedding", logits.outputs, model.width}}};
  if (model.learned_positions) embedding.matrices.push_back({"positions", model.positions, model.width});

  layer = {{qkv, output, mlp_up, mlp_down}, 2 * norm_elements};
  for (const Projection& matrix : layer.matrices) layer.vector_elements += matrix.has_bias ? matrix.outputs : 0;

  head.vector_elements = norm_elements;
  if (!model.tied_embedding) head.matrices.push_back(logits);
}

}  // namespace tpusim::transformer
