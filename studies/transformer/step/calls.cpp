#include "studies/transformer/step/calls.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace tpusim::transformer {
namespace {

// A launch of attention takes about this many (query, key) pairs at most, if its sequences and heads can be split.
// That is milliseconds of work, so the launches cost nothing, and only one of them needs simulating.
constexpr double most_pairs = 0x1p30;
// The same in decode, where each key is fetched for a single query.
constexpr double most_cached_keys = 0x1p21;
// The same for a product's multiplications, for a kernel that HBM bounds, and for a lookup, whose every row is a DMA.
constexpr double most_terms = 0x1p39;
constexpr double most_elements = 0x1p27;
constexpr int64_t most_looked_up = 1 << 14;

// The largest divisor of `count` up to `most`. It is a multiple of `cores` if the count is.
int64_t share_of(int64_t count, double most, int64_t cores = 1) {
  const int64_t unit = count % cores == 0 ? cores : 1;
  auto share = static_cast<int64_t>(std::clamp(most, 1.0, static_cast<double>(count)));
  while (share > unit && (count % share != 0 || share % unit != 0)) --share;
  return std::max(share, unit);
}

double product_of(const Settings& shape) {
  double product = 1;
  for (const auto& dimension : shape) product *= times(std::get<int64_t>(dimension.second));
  return product;
}

// Cuts a dimension into at most `parts` launches, in each of which it is a multiple of `unit`.
void cut(KernelCall& call, const std::string& dimension, int64_t unit, double parts) {
  constexpr double most_parts = 4096;
  auto& size = std::get<int64_t>(call.shape.at(dimension));
  if (size % unit != 0) return;
  const int64_t launches = share_of(size / unit, std::min(parts, most_parts));
  size /= launches;
  call.launches *= launches;
}

// Along the dimensions of its result, which keep room for the largest blocks on each of two cores.
void cut_product(KernelCall& call, std::initializer_list<const char*> dimensions) {
  constexpr double shortest = 4096;
  for (const char* dimension : dimensions) {
    const double size = times(std::get<int64_t>(call.shape.at(dimension)));
    const bool fills_blocks = std::fmod(size, shortest) == 0;
    cut(call, dimension, fills_blocks ? static_cast<int64_t>(shortest) : 256,
        std::min(product_of(call.shape) / most_terms, size / shortest));
  }
}

Setting type_setting(DType dtype) { return std::string(name(dtype)); }

Settings quantization_params(const WeightFormat& format, DType activations) {
  if (!format.is_quantized()) return {};
  Settings params{{"weight_dtype", type_setting(format.dtype)}, {"scale_dtype", type_setting(format.scale_dtype)}};
  if (format.block_inputs) params["scale_block"] = *format.block_inputs;
  if (activations != DType::bf16) params["activation_dtype"] = type_setting(activations);
  return params;
}

Products whole_products(const Projection& projection, int64_t rows, DType activations) {
  const Settings shape{{"m", rows}, {"k", projection.inputs}, {"n", projection.outputs}};
  const Settings params = quantization_params(projection.format, activations);
  Products calls{{.kernel = "matmul", .shape = shape, .params = params, .has_bias = projection.has_bias},
                 {"matmul", {{"m", rows}, {"k", projection.outputs}, {"n", projection.inputs}}, params},
                 {"weight_gradient", shape}};
  calls.input_gradient.params["transpose_b"] = true;
  if (params.contains("activation_dtype")) calls.weight_gradient.params["dtype"] = type_setting(activations);
  return calls;
}

KernelCall dense_attention(const std::string& kernel, const ModelJob& job, const Shard& shard, const LayerKind& kind) {
  const int cores = job.chip.figures.cores;
  const double heads = most_pairs / static_cast<double>(job.seq_len * job.seq_len);
  const int64_t batch =
      share_of(shard.sequences, heads / static_cast<double>(shard.q_heads), shard.kv_heads % cores == 0 ? 1 : cores);
  const int64_t whole_group = shard.q_heads / shard.kv_heads;
  const int64_t kv_heads = share_of(shard.kv_heads, heads / static_cast<double>(batch * whole_group), cores);
  const int64_t group = share_of(whole_group, heads / static_cast<double>(batch * kv_heads), cores);
  KernelCall call{.kernel = kernel,
                  .shape = {{"batch", batch},
                            {"q_heads", group * kv_heads},
                            {"kv_heads", kv_heads},
                            {"q_len", job.seq_len},
                            {"kv_len", job.seq_len},
                            {"head_dim", job.model.head_dim}},
                  .params = {{"causal", true}},
                  .launches = shard.sequences * shard.q_heads / (batch * group * kv_heads)};
  if (job.model.v_head_dim != job.model.head_dim) call.shape["v_head_dim"] = job.model.v_head_dim;
  if (job.context(kind) < job.seq_len) call.params["sliding_window"] = job.context(kind);
  if (job.model.score_cap) call.params["soft_cap"] = *job.model.score_cap;
  return call;
}

// Some stages of the kernel that has both passes.
KernelCall training_attention(const ModelJob& job, const Shard& shard, const LayerKind& kind,
                              std::vector<std::string> stages) {
  const bool is_flash = job.attention == Attention::flash;
  KernelCall call =
      dense_attention(is_flash ? "flash_attention_backward" : "splash_attention_backward", job, shard, kind);
  if (job.attention == Attention::splash_fused) call.params["fused"] = true;
  call.stages = std::move(stages);
  return call;
}

KernelCall decode_attention(const ModelJob& job, const Shard& shard, const LayerKind& kind) {
  constexpr double table_entries_per_kib = 128;  // half of SMEM holds the page table
  const Architecture& model = job.model;
  const int64_t context = job.context(kind);
  const double tables = job.chip.figures.smem.capacity_kib * table_entries_per_kib /
                        static_cast<double>(divide_up(context, job.page_size));
  const double keys = times(model.latent ? 1 : shard.kv_heads, context);
  const int64_t batch = share_of(shard.sequences, std::min(tables, most_cached_keys / keys), job.chip.figures.cores);
  KernelCall call{.shape = {{"batch", batch}}, .launches = shard.sequences / batch};
  if (model.score_cap) call.params["soft_cap"] = *model.score_cap;
  if (job.types.cache != DType::bf16) call.params["kv_dtype"] = type_setting(job.types.cache);
  if (model.latent) {
    call.kernel = "mla_decode";
    call.shape.insert({{"latent_dim", model.latent->kv_rank}, {"rope_dim", model.latent->rope_dim}});
  } else {
    call.kernel = job.attention == Attention::fast ? "fast_paged_attention" : "paged_attention";
    call.shape.insert({{"kv_heads", shard.kv_heads}, {"head_dim", model.head_dim}});
  }
  if (job.attention == Attention::naive) {
    // The heads of a group are the rows of one query block, so each key is read once.
    call.kernel = "naive_attention";
    call.shape.insert({{"q_heads", shard.kv_heads}, {"q_len", shard.q_heads / shard.kv_heads}, {"kv_len", context}});
  } else {
    call.shape.insert({{"q_heads", shard.q_heads}, {"page_size", job.page_size}, {"max_kv_len", context}});
  }
  return call;
}

}  // namespace

KernelCall by_rows(KernelCall call) {
  cut(call, "rows", 512, product_of(call.shape) / most_elements);
  return call;
}

KernelCall on_matrix(const std::string& kernel, int64_t rows, int64_t cols, Settings params) {
  return by_rows({kernel, {{"rows", rows}, {"cols", cols}}, std::move(params)});
}

KernelCall row_lookup(int64_t rows, int64_t cols, int64_t table_rows) {
  const int64_t launches = divide_up(rows, most_looked_up);
  return {.kernel = "embedding",
          .shape = {{"rows", divide_up(rows, launches)}, {"cols", cols}, {"vocab", table_rows}},
          .launches = launches};
}

KernelCall row_scatter(int64_t rows, int64_t cols, int64_t table_rows) {
  KernelCall call{"embedding_backward", {{"rows", rows}, {"cols", cols}, {"vocab", table_rows}}};
  cut_product(call, {"vocab", "cols"});
  return call;
}

Products products(const Projection& projection, int64_t rows, DType activations) {
  Products calls = whole_products(projection, rows, activations);
  cut_product(calls.forward, {"m", "n"});
  cut_product(calls.input_gradient, {"m", "n"});
  cut_product(calls.weight_gradient, {"k", "n"});
  return calls;
}

Products grouped_products(const Projection& projection, const ExpertLoad& load, DType activations) {
  const int64_t launches =
      share_of(std::gcd(load.rows, load.experts), times(load.rows, projection.inputs, projection.outputs) / most_terms);
  const ExpertLoad each{load.rows / launches, load.experts / launches};
  Products calls = whole_products(projection, each.rows, activations);
  calls.forward.kernel = calls.input_gradient.kernel = "grouped_matmul";
  calls.forward.has_bias = false;
  calls.weight_gradient.kernel = "grouped_weight_gradient";
  calls.weight_gradient.params.clear();  // it multiplies bf16 only
  for (KernelCall* call : {&calls.forward, &calls.input_gradient, &calls.weight_gradient}) {
    call->shape["groups"] = each.experts;
    call->group_sizes = each.group_sizes();
    call->launches = launches;
  }
  return calls;
}

KernelCall routing(const Experts& experts, int64_t tokens) {
  KernelCall call{.kernel = "top_k_routing",
                  .shape = {{"rows", tokens}, {"experts", experts.count}, {"k", experts.chosen}},
                  .has_bias = experts.sigmoid_scores};
  if (experts.sigmoid_scores) call.params["scoring"] = "sigmoid";
  if (experts.kept_groups < experts.groups && experts.groups < experts.count)
    call.params.insert({{"expert_groups", experts.groups}, {"kept_groups", experts.kept_groups}});
  return call;
}

KernelCall attention(const ModelJob& job, const Shard& shard, const LayerKind& kind, bool keeps_statistics) {
  if (job.mode == Mode::decode) return decode_attention(job, shard, kind);
  if (keeps_statistics && job.attention != Attention::naive) return training_attention(job, shard, kind, {"forward"});
  constexpr std::array kernels{"flash_attention", "naive_attention", "splash_attention", "splash_attention",
                               "fast_flash_attention"};
  return dense_attention(kernels.at(static_cast<size_t>(job.attention)), job, shard, kind);
}

KernelCall attention_gradients(const ModelJob& job, const Shard& shard, const LayerKind& kind) {
  if (job.attention != Attention::naive) return training_attention(job, shard, kind, {"dot", "dkv", "dq", "sum"});
  KernelCall call = dense_attention("naive_attention_backward", job, shard, kind);
  call.params.clear();  // the masks are in the probabilities
  return call;
}

KernelCall cache_write(const ModelJob& job, const Shard& shard, const LayerKind& kind) {
  const std::optional<Latent>& latent = job.model.latent;
  const int64_t tokens = std::min(job.new_tokens_per_sequence(), job.context(kind));
  KernelCall call{.kernel = "cache_write",
                  .shape = {{"runs", shard.sequences * divide_up(tokens, job.page_size)},
                            {"kv_heads", latent ? 1 : shard.kv_heads},
                            {"run_len", std::min(tokens, job.page_size)},
                            {"head_dim", latent ? latent->cached_elements() : job.model.head_dim},
                            {"page_size", job.page_size}},
                  .launches = latent ? 1 : 2};  // keys and values
  if (job.types.cache != DType::bf16) call.params["dtype"] = type_setting(job.types.cache);
  return call;
}

}  // namespace tpusim::transformer
