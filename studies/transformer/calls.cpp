#include "studies/transformer/calls.hpp"

#include <algorithm>

namespace tpusim::transformer {
namespace {

// A launch of attention takes about this many (query, key) pairs at most, if its sequences and heads can be split.
// That is milliseconds of work, so the launches cost nothing, and only one of them needs simulating.
constexpr double most_pairs = 0x1p30;
// The same in decode, where each key is fetched for a single query.
constexpr double most_cached_keys = 0x1p21;

// The largest divisor of `count` up to `most`. It is a multiple of `cores` if the count is.
int64_t share_of(int64_t count, double most, int64_t cores = 1) {
  const int64_t unit = count % cores == 0 ? cores : 1;
  auto share = static_cast<int64_t>(std::clamp(most, 1.0, static_cast<double>(count)));
  while (share > unit && (count % share != 0 || share % unit != 0)) --share;
  return std::max(share, unit);
}

KernelCall dense_attention(const std::string& kernel, const ModelJob& job, const Shard& shard) {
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
  if (job.context() < job.seq_len) call.params["sliding_window"] = job.context();
  return call;
}

KernelCall decode_attention(const ModelJob& job, const Shard& shard) {
  constexpr double table_entries_per_kib = 128;  // half of SMEM holds the page table
  const double tables = job.chip.figures.smem.capacity_kib * table_entries_per_kib /
                        static_cast<double>(divide_up(job.context(), job.page_size));
  const int64_t batch = share_of(
      shard.sequences, std::min(tables, most_cached_keys / static_cast<double>(shard.kv_heads * job.context())),
      job.chip.figures.cores);
  KernelCall call{.shape = {{"batch", batch}, {"kv_heads", shard.kv_heads}, {"head_dim", job.model.head_dim}},
                  .launches = shard.sequences / batch};
  if (job.attention == Attention::flash) {
    call.kernel = "paged_attention";
    call.shape.insert({{"q_heads", shard.q_heads}, {"page_size", job.page_size}, {"max_kv_len", job.context()}});
  } else {
    // The heads of a group are the rows of one query block, so each key is read once.
    call.kernel = "naive_attention";
    call.shape.insert(
        {{"q_heads", shard.kv_heads}, {"q_len", shard.q_heads / shard.kv_heads}, {"kv_len", job.context()}});
  }
  return call;
}

}  // namespace

KernelCall on_matrix(const std::string& kernel, int64_t rows, int64_t cols, Settings params) {
  return {kernel, {{"rows", rows}, {"cols", cols}}, std::move(params)};
}

KernelCall product(const Projection& projection, int64_t rows) {
  return {.kernel = "matmul",
          .shape = {{"m", rows}, {"k", projection.inputs}, {"n", projection.outputs}},
          .has_bias = projection.has_bias};
}

KernelCall input_gradient(const Projection& projection, int64_t rows) {
  return {"matmul", {{"m", rows}, {"k", projection.outputs}, {"n", projection.inputs}}, {{"transpose_b", true}}};
}

KernelCall weight_gradient(const Projection& projection, int64_t rows) {
  return {"weight_gradient", {{"m", rows}, {"k", projection.inputs}, {"n", projection.outputs}}};
}

KernelCall attention(const ModelJob& job, const Shard& shard, bool keeps_statistics) {
  if (job.mode == Mode::decode) return decode_attention(job, shard);
  if (job.attention == Attention::naive) return dense_attention("naive_attention", job, shard);
  if (!keeps_statistics) return dense_attention("flash_attention", job, shard);
  KernelCall call = dense_attention("flash_attention_backward", job, shard);
  call.stages = {"forward"};
  return call;
}

KernelCall attention_gradients(const ModelJob& job, const Shard& shard) {
  if (job.attention == Attention::naive) {
    KernelCall call = dense_attention("naive_attention_backward", job, shard);
    call.params.clear();  // the masks are in the probabilities
    return call;
  }
  KernelCall call = dense_attention("flash_attention_backward", job, shard);
  call.stages = {"dot", "dkv", "dq"};
  return call;
}

KernelCall cache_write(const ModelJob& job, const Shard& shard) {
  const int64_t tokens = std::min(job.new_tokens_per_sequence(), job.context());
  return {.kernel = "cache_write",
          .shape = {{"runs", shard.sequences * divide_up(tokens, job.page_size)},
                    {"kv_heads", shard.kv_heads},
                    {"run_len", std::min(tokens, job.page_size)},
                    {"head_dim", job.model.head_dim},
                    {"page_size", job.page_size}},
          .launches = 2};  // keys and values
}

}  // namespace tpusim::transformer
