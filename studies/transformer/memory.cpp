#include "studies/transformer/memory.hpp"

#include <algorithm>
#include <cmath>

#include "studies/transformer/shard.hpp"
#include "studies/transformer/step/step.hpp"

namespace tpusim::transformer {
namespace {

int64_t whole_bytes(double bytes) { return std::llround(std::min(bytes, 0x1p60)); }

// What a block holds at one moment.
struct WorkingSet {
  double activations = 0;
  double weights = 0;
  double gradients = 0;

  double& of(Array::Use use) {
    return use == Array::Use::activation ? activations : use == Array::Use::weights ? weights : gradients;
  }
  [[nodiscard]] double total() const { return activations + weights + gradients; }
};

// The operations from the one that first writes an array to the one that last needs it. Moment 2i + 1 is when
// operation i starts, and 2i + 2 when it ends.
struct Lifetime {
  size_t first = 0;
  size_t last = 0;
};

std::vector<std::optional<Lifetime>> lifetimes_in(const Block& block) {
  std::vector<std::optional<Lifetime>> lifetimes(block.arrays.size());
  for (size_t index = 0; index < block.operations.size(); ++index) {
    const Operation& operation = block.operations[index];
    const size_t start = (2 * index) + 1;
    for (const ArrayId array : operation.reads) {
      // A layer's gathered weights all stay until it ends.
      const size_t last = block.arrays[array].use == Array::Use::weights ? 2 * block.operations.size() : start;
      lifetimes[array] = {lifetimes[array].value_or(Lifetime()).first, last};
    }
    for (const ArrayId array : operation.writes)
      lifetimes[array] = {lifetimes[array].value_or(Lifetime{operation.in_place ? start + 1 : start}).first, start + 1};
  }
  return lifetimes;
}

WorkingSet peak_of(const Block& block) {
  const std::vector<std::optional<Lifetime>> lifetimes = lifetimes_in(block);
  WorkingSet peak;
  for (size_t moment = 1; moment <= 2 * block.operations.size(); ++moment) {
    // While this layer runs, a neighbour's activations cross the host's link.
    WorkingSet held{block.operations[(moment - 1) / 2].scratch_bytes + block.offloaded_bytes + block.reloaded_bytes};
    for (ArrayId array = 0; array < lifetimes.size(); ++array) {
      if (lifetimes[array] && lifetimes[array]->first <= moment && moment <= lifetimes[array]->last)
        held.of(block.arrays[array].use) += block.arrays[array].bytes;
    }
    if (held.total() > peak.total()) peak = held;
  }
  return peak;
}

// One chip's share of the weights as they are stored, and of the optimizer's statistics.
std::pair<double, double> state_bytes(const ModelJob& job, const Layout& layout, const Shard& shard) {
  const double each = job.trains() ? byte_size(job.master) : element_bytes;
  double weights = 0;
  double statistics = 0;
  for (const Weights& part : shard.weights()) {
    const double vectors = times(each, part.count, part.vector_elements) / times(shards_of({}, job, layout));
    weights += vectors;
    statistics += 2 * vectors;
    for (const Projection& matrix : part.matrices) {
      const double share = times(part.count) / times(shards_of(matrix, job, layout));
      weights += share * (job.trains() ? each * matrix.elements() : matrix.stored_bytes());
      statistics += share * (job.optimizer == Optimizer::adam
                                 ? 2 * each * matrix.elements()
                                 : times(sizeof(float), matrix.copies(), matrix.inputs + matrix.outputs));
    }
  }
  return {weights, statistics};
}

double cache_bytes(const ModelJob& job, const Shard& shard) {
  const Architecture& model = job.model;
  const int64_t each = byte_size(job.types.cache);
  const int64_t scale = each < element_bytes ? element_bytes : 0;  // for each key and value
  const double token = model.latent ? times(each, model.latent->cached_elements())
                                    : times(2, shard.kv_heads, (each * model.head_dim) + scale);
  double bytes = 0;
  for (const LayerKind& kind : model.kinds)
    bytes += times(kind.count, shard.sequences, divide_up(job.context(kind), job.page_size), job.page_size, token);
  return bytes;
}

}  // namespace

Memory memory_of(const ModelJob& job, const Layout& layout) {
  WorkingSet peak;
  double kept = 0;
  double offloaded = 0;
  for (const Block& block : step_of(job, layout)) {
    kept += times(block.repeats, block.kept_bytes);
    offloaded += times(block.repeats, block.offloaded_bytes);
    if (const WorkingSet held = peak_of(block); held.total() > peak.total()) peak = held;
  }
  const Shard shard(job, layout.mesh, job.expert_parallel);
  const auto [weights, statistics] = state_bytes(job, layout, shard);
  return {.parameters = whole_bytes(weights + peak.weights),
          .gradients = job.trains() ? whole_bytes(weights + peak.gradients) : 0,
          .optimizer = job.trains() ? whole_bytes(statistics) : 0,
          .activations = whole_bytes(kept + peak.activations),
          .cache = job.trains() ? 0 : whole_bytes(cache_bytes(job, shard)),
          .on_host = whole_bytes(offloaded)};
}

int64_t hbm_capacity(const ModelJob& job) { return whole_bytes(job.chip.figures.hbm.capacity_gib * 0x1p30); }

int64_t usable_hbm(const ModelJob& job) {
  const Chip::Hbm& hbm = job.chip.figures.hbm;
  const Chip::Hbm& shipped = driver::shipped_chip(job.slice.generation).figures.hbm;
  // Shrinking only the capacity shrinks the reserve with it, which could otherwise take all.
  const double scale =
      hbm.reserved_gib == shipped.reserved_gib ? std::min(hbm.capacity_gib / shipped.capacity_gib, 1.0) : 1;
  return whole_bytes(std::max(hbm.capacity_gib - (scale * hbm.reserved_gib), 0.0) * 0x1p30);
}

}  // namespace tpusim::transformer
