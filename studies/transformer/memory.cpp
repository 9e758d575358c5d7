#include "studies/transformer/memory.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::transformer {
namespace {

constexpr double bf16 = element_bytes;
constexpr double f32 = 4;

// Sizes are summed as doubles, since those of a job that is far too large overflow an integer.
double times(auto... factors) { return (static_cast<double>(factors) * ...); }
int64_t whole_bytes(double bytes) { return std::llround(std::min(bytes, 0x1p60)); }

template <typename Measure>
double over_all_weights(const ModelJob& job, const Shard& shard, Measure measure) {
  return times(measure(shard.embedding)) + times(job.model.layers, measure(shard.layer)) + times(measure(shard.head));
}

// An f32 master copy, and the optimizer's statistics.
double optimizer_bytes(const ModelJob& job, const Weights& weights) {
  const bool is_adam = job.optimizer == Optimizer::adam;
  double elements = times(3, weights.vector_elements);
  for (const Projection& matrix : weights.matrices)
    elements += times(is_adam ? 3 * matrix.elements() : matrix.elements() + matrix.inputs + matrix.outputs);
  return f32 * elements;
}

double activation_bytes(const ModelJob& job, const Shard& shard) {
  const Architecture& model = job.model;
  const double residual = times(bf16, shard.residual_rows, model.width);
  const double scores = job.attention == Attention::naive
                            ? times(shard.tokens, shard.q_heads, job.trains() ? job.seq_len : job.context())
                            : 0;
  // The inputs of a layer's norms and projections, and the outputs of the two projections that widen.
  double layer = (2 * residual) + (bf16 * scores) + times(bf16, shard.tokens, shard.qkv.outputs + shard.mlp_up.outputs);
  for (const Projection& matrix : shard.layer.matrices) layer += times(bf16, shard.tokens, matrix.inputs);
  if (!job.trains()) return layer + (f32 * scores) + times(bf16, shard.sequences, model.vocab);

  const double row_statistic = job.attention == Attention::flash ? times(f32, 128, shard.tokens, shard.q_heads) : 0;
  layer += 2 * row_statistic;
  const double attention_gradients =
      ((f32 + bf16) * scores) + row_statistic + times(bf16, shard.tokens, shard.qkv.outputs + shard.output.inputs);
  const double mlp_gradients = times(bf16, shard.tokens, shard.mlp_up.outputs + shard.mlp_width);
  const double gradients = std::max(attention_gradients, mlp_gradients) + residual;
  const double head = residual + times(2, bf16, shard.tokens, model.width + shard.logits.outputs);
  if (job.remat) return times(model.layers, residual) + std::max(layer + gradients, head);
  return times(model.layers, layer) + std::max(gradients, head);
}

// The job's layout that needs the least HBM.
Layout leanest_layout(const ModelJob& job) {
  return std::ranges::min(layouts_of(job), {}, [&](const Layout& layout) { return memory_of(job, layout).total(); });
}

bool fits(const ModelJob& job) {
  try {
    return memory_of(job, leanest_layout(job)).total() <= hbm_capacity(job);
  } catch (const Error&) {
    return false;
  }
}

// The largest multiple of `unit` with which, as its `key`, the job fits in HBM; 0 if there is none.
int64_t largest_that_fits(ModelJob job, int64_t ModelJob::*key, int64_t unit) {
  int64_t fitting = 0;
  for (int64_t too_many = divide_up(job.*key, unit); too_many - fitting > 1;) {
    const int64_t middle = fitting + (too_many - fitting) / 2;
    job.*key = middle * unit;
    (fits(job) ? fitting : too_many) = middle;
  }
  return fitting * unit;
}

std::vector<std::string> ways_out(const ModelJob& job, const Layout& layout) {
  std::vector<std::string> ways;
  const auto offer = [&](const std::string& assignment, auto change) {
    ModelJob changed = job;
    change(changed);
    const bool helps = fits(changed);
    if (helps) ways.push_back("--set " + assignment);
    return helps;
  };
  const std::string free_mesh = job.mesh ? " --set mesh=null" : "";
  offer("remat=true", [](ModelJob& changed) { changed.remat = true; });
  offer("attention=flash", [](ModelJob& changed) { changed.attention = Attention::flash; });
  offer("optimizer=adafactor", [](ModelJob& changed) { changed.optimizer = Optimizer::adafactor; });
  offer("sharding=auto" + free_mesh, [](ModelJob& changed) {
    changed.sharding = Sharding::automatic;
    changed.mesh.reset();
  });
  if (const int64_t batch = largest_that_fits(job, &ModelJob::batch, layout.mesh.data); batch > 0)
    ways.push_back(fmt::format("--set batch={}", batch));
  if (const int64_t length = largest_that_fits(job, &ModelJob::seq_len, 128); length > 0)
    ways.push_back(fmt::format("--set seq_len={}", length));
  for (const Slice& slice : usual_slices(job.slice.generation)) {
    const auto grow = [&](ModelJob& changed) {
      changed.slice = slice;
      changed.mesh.reset();
    };
    if (slice.chips() > job.slice.chips() && offer("slice=" + slice.name + free_mesh, grow)) break;
  }
  return ways;
}

// When no one change is enough: the smallest slice that holds the batch, or else one sequence on each chip, as
// thriftily as can be.
std::string last_resort(ModelJob job) {
  std::string thrift;
  if (std::exchange(job.sharding, Sharding::automatic) != Sharding::automatic) thrift += " --set sharding=auto";
  if (std::exchange(job.mesh, std::nullopt)) thrift += " --set mesh=null";
  if (std::exchange(job.attention, Attention::flash) != Attention::flash) thrift += " --set attention=flash";
  if (job.trains() && !std::exchange(job.remat, true)) thrift += " --set remat=true";
  for (const bool keeps_batch : {true, false}) {
    for (const Slice& slice : usual_slices(job.slice.generation)) {
      job.slice = slice;
      if (!keeps_batch) job.batch = slice.chips();
      if (!fits(job)) continue;
      return fmt::format("No one change makes it fit. This does:\n  --set slice={}{}{}", slice.name,
                         keeps_batch ? "" : fmt::format(" --set batch={}", job.batch), thrift);
    }
  }
  return fmt::format("No slice of {} holds it; shorten seq_len, or choose a chip with more HBM.", job.slice.generation);
}

}  // namespace

Memory memory_of(const ModelJob& job, const Layout& layout) {
  const Shard shard(job, layout.mesh);
  const auto shards = static_cast<double>(layout.weight_shards());
  double weights = bf16 * over_all_weights(job, shard, std::mem_fn(&Weights::elements)) / shards;
  if (shards > 1) {
    // The block that runs is whole, and so is the next one, which is arriving; likewise their gradients.
    const int64_t layer = shard.layer.elements();
    weights += times(bf16, layer + std::max(layer, shard.embedding.elements()));
  }

  Memory memory{.parameters = whole_bytes(weights), .activations = whole_bytes(activation_bytes(job, shard))};
  if (job.trains()) {
    memory.gradients = memory.parameters;
    memory.optimizer = whole_bytes(
        over_all_weights(job, shard, [&](const Weights& part) { return optimizer_bytes(job, part); }) / shards);
  } else {
    const int64_t slots = divide_up(job.context(), job.page_size) * job.page_size;
    memory.cache =
        whole_bytes(times(2, bf16, job.model.layers, shard.sequences, slots, shard.kv_heads, job.model.head_dim));
  }
  return memory;
}

int64_t hbm_capacity(const ModelJob& job) { return whole_bytes(job.chip.figures.hbm.capacity_gib * 0x1p30); }

int64_t parameter_count(const ModelJob& job) {
  return std::llround(over_all_weights(job, Shard(job, {}), std::mem_fn(&Weights::elements)));
}

void check_hbm_capacity(const ModelJob& job) {
  const Layout layout = leanest_layout(job);
  const Memory memory = memory_of(job, layout);
  if (memory.total() <= hbm_capacity(job)) return;

  std::string message = fmt::format("{}{} needs {} of HBM on each chip of {}, which has {}\n",
                                    job.sharding == Sharding::automatic ? "no sharding fits; the leanest, " : "",
                                    to_string(layout) + (job.sharding == Sharding::automatic ? "," : ""),
                                    format_bytes_beside(memory.total(), hbm_capacity(job)), job.slice.name,
                                    format_bytes_beside(hbm_capacity(job), memory.total()));
  for (const auto& [part, bytes] : memory.parts()) {
    if (bytes > 0) message += fmt::format("  {:<12}{:>12}\n", part, format_bytes(bytes));
  }
  const std::vector<std::string> ways = ways_out(job, layout);
  throw Error(ErrorKind::does_not_fit,
              message + (ways.empty() ? last_resort(job) : "Any one of these makes it fit:\n  " + join(ways, "\n  ")));
}

}  // namespace tpusim::transformer
