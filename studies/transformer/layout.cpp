#include "studies/transformer/layout.hpp"

#include <algorithm>
#include <numeric>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::transformer {
namespace {

std::string divisors_of(int64_t count) {
  std::vector<int64_t> divisors;
  for (int64_t divisor = 1; divisor <= count; ++divisor) {
    if (count % divisor == 0) divisors.push_back(divisor);
  }
  return join(divisors);
}

// Why the experts cannot be shared out on this mesh, or "".
std::string expert_misfit(const ModelJob& job, const Mesh& mesh) {
  const Experts& experts = *job.model.experts;
  const int64_t chips = job.trains() ? mesh.data : mesh.model;
  const char* axis = job.trains() ? "data" : "model";
  if (const int64_t most = std::gcd(experts.count, chips); most % job.expert_parallel != 0) {
    return fmt::format(
        "expert_parallel is {}, but must divide both the {} experts and the {} chips of the {} axis; "
        "give one of {}",
        job.expert_parallel, experts.count, chips, axis, divisors_of(most));
  }
  const int64_t cuts = expert_cuts(job.mode, mesh, job.expert_parallel);
  if (experts.width % cuts == 0) return "";
  return fmt::format("an expert's {} columns do not divide over {} chips; give a mesh with fewer on the model axis{}",
                     experts.width, cuts, job.trains() ? "" : ", or raise expert_parallel");
}

// Why the mesh does not divide the job, or "".
std::string misfit(const ModelJob& job, const Mesh& mesh) {
  const Architecture& model = job.model;
  const auto uncut = [&](int64_t count, const char* what) {
    return fmt::format("the model's {} {} do not divide over the {} chips of the model axis; give it one of {}", count,
                       what, mesh.model, divisors_of(std::gcd(count, job.slice.chips())));
  };
  if (model.q_heads % mesh.model != 0) return uncut(model.q_heads, "heads");
  // With more chips than KV heads, several hold the same one.
  if (model.kv_heads % mesh.model != 0 && mesh.model % model.kv_heads != 0) return uncut(model.kv_heads, "KV heads");
  const bool has_dense_layers = !std::ranges::all_of(model.kinds, &LayerKind::has_experts);
  if (has_dense_layers && model.mlp_width % mesh.model != 0) return uncut(model.mlp_width, "MLP columns");
  if (model.experts) {
    if (std::string reason = expert_misfit(job, mesh); !reason.empty()) return reason;
  }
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

int64_t expert_cuts(Mode mode, const Mesh& mesh, int64_t expert_parallel) {
  return mode == Mode::train ? mesh.model : mesh.model / expert_parallel;
}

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

}  // namespace tpusim::transformer
