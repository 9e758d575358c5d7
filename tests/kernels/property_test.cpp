// Every library kernel against its reference, over random shapes, options, tables and legal tilings.
#include <algorithm>
#include <limits>
#include <memory>
#include <numeric>

#include "kernels/draw.hpp"

namespace tpusim::testing {
namespace {

using driver::Job;

Job random_dense_attention(const std::string& kernel, Draw& draw) {
  Job job = random_job(kernel, draw);
  add_random_heads(job, draw, draw.between(1, 2));
  add_random_scoring(job, draw);
  job.shape["batch"] = draw.between(1, 3);
  job.shape["q_len"] = draw.one_in(3) ? 256 : draw.between(1, 300);
  job.shape["kv_len"] = draw.one_in(3) ? 256 : draw.between(2, 450);
  if (draw.one_in(3)) job.shape["v_head_dim"] = draw.one_of({24, 256});
  job.params["causal"] = draw.one_in(2);
  if (kernel != "naive_attention" && draw.one_in(3)) {
    job.inputs["q_segment_ids"] = driver::InlineTensor();
    job.inputs["kv_segment_ids"] = driver::InlineTensor();
  }
  if (kernel.starts_with("flash") && draw.one_in(3)) job.inputs["bias"] = driver::InlineTensor();
  return job;
}

Job with_random_blocks(Job job, Draw& draw, const std::vector<std::string>& suffixes = {""}) {
  for (const std::string& suffix : suffixes) {
    const int64_t chunk = draw.one_of({128, 128, 256});
    job.tiling["block_q" + suffix] = draw.one_of({40, 64, 128, 512});
    job.tiling["block_kv" + suffix] = chunk * draw.between(1, 3);
    job.tiling["block_kv_compute" + suffix] = chunk;
  }
  if (job.kernel.starts_with("flash")) job.tiling["block_b"] = draw.between(1, 2);
  return job;
}

Job with(Job job, Settings Job::*section, const Settings& changes) {
  for (const auto& [key, value] : changes) (job.*section)[key] = value;
  return job;
}

void supply(Job& job, const std::string& name, Tensor tensor) {
  job.inputs[name] = std::make_shared<const Tensor>(std::move(tensor));
}

void supply(Job& job, const std::string& name, const Shape& shape, const std::vector<int32_t>& values) {
  supply(job, name, Tensor::from_integers({DType::i32, shape}, values));
}

// Sequences that may be empty and may share pages. Unused table entries are -1.
struct Cache {
  int64_t page_size = 0;
  int64_t num_pages = 0;
  std::vector<int32_t> lengths;
  std::vector<bool> slot_is_used;
};

Cache supply_random_table(Job& job, Draw& draw, const std::string& lengths_name) {
  const int64_t sequences = draw.between(1, 6);
  const int64_t width = draw.between(1, 9);
  Cache cache{.page_size = draw.one_of({4, 16, 32}), .num_pages = draw.between(1, 30)};
  cache.slot_is_used.resize(cache.num_pages * cache.page_size);
  std::vector<int32_t> table(sequences * width, -1);
  for (int64_t s = 0; s < sequences; ++s) {
    cache.lengths.push_back(draw.one_in(4) ? 0 : static_cast<int32_t>(draw.between(1, width * cache.page_size)));
    for (int64_t token = 0; token < cache.lengths.back(); ++token) {
      int32_t& page = table[(s * width) + (token / cache.page_size)];
      if (page < 0) page = static_cast<int32_t>(draw.between(0, cache.num_pages - 1));
      cache.slot_is_used[(page * cache.page_size) + (token % cache.page_size)] = true;
    }
  }
  supply(job, lengths_name, {sequences}, cache.lengths);
  supply(job, "page_indices", {sequences, width}, table);
  job.shape["page_size"] = cache.page_size;
  job.shape["num_pages"] = cache.num_pages;
  return cache;
}

// Either quantized pages, or ones with NaN in every slot that no sequence owns. `slot_size` counts elements.
void supply_random_pages(Job& job, Draw& draw, const Cache& cache, const std::vector<std::string>& names,
                         const Shape& shape, int64_t slot_size) {
  if (draw.one_in(3)) {
    job.params["kv_dtype"] = draw.one_of<std::string>({"i8", "fp8_e4m3", "fp8_e5m2"});
    return;
  }
  const Type type{DType::f32, shape};
  for (const std::string& name : names) {
    std::vector<float> values = generate({}, type, job.seed, name).floats();
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const bool is_used = cache.slot_is_used[i / slot_size % std::ssize(cache.slot_is_used)];
      if (!is_used) values[i] = std::numeric_limits<float>::quiet_NaN();
    }
    supply(job, name, Tensor::from_floats(type, values));
  }
}

int64_t dimension(const Job& job, const std::string& name) { return std::get<int64_t>(job.shape.at(name)); }

Cache add_random_split_cache(Job& job, Draw& draw) {
  add_random_heads(job, draw, draw.between(1, 4));
  add_random_scoring(job, draw);
  Cache cache = supply_random_table(job, draw, "lengths");
  const Shape shape{dimension(job, "kv_heads"), cache.num_pages, cache.page_size, dimension(job, "head_dim")};
  supply_random_pages(job, draw, cache, {"k_pages", "v_pages"}, shape, shape.back());
  return cache;
}

void add_random_quantization(Job& job, Draw& draw) {
  job.params["weight_dtype"] = draw.one_of<std::string>({"i8", "fp8_e4m3", "fp8_e5m2", "i4", "fp4"});
  if (draw.one_in(2)) job.params["scale_block"] = draw.one_of({32, 128});
  if (draw.one_in(3)) job.params["scale_dtype"] = draw.one_of<std::string>({"bf16", "fp8_e8m0"});
  if (draw.one_in(2)) job.params["activation_dtype"] = draw.one_of<std::string>({"i8", "fp8_e4m3", "fp8_e5m2"});
}

// Groups that may be empty, or end where a block does. Rows may be left over.
void supply_random_groups(Job& job, Draw& draw) {
  std::vector<int32_t> sizes(draw.between(1, 6));
  for (int32_t& size : sizes) size = static_cast<int32_t>(draw.one_of({0, 0, 1, 16, 32, draw.between(2, 90)}));
  sizes[draw.between(0, std::ssize(sizes) - 1)] += 16;
  job.shape = {{"m", std::reduce(sizes.begin(), sizes.end()) + draw.one_of({0, 0, 0, 40})},
               {"k", draw.between(1, 400)},
               {"n", draw.between(1, 300)}};
  supply(job, "group_sizes", {std::ssize(sizes)}, sizes);
}

Job with_random_product_blocks(const Job& job, Draw& draw, int64_t row_step) {
  return with(job, &Job::tiling,
              {{"block_m", row_step * draw.between(1, 5)},
               {"block_k", 128 * draw.between(1, 4)},
               {"block_n", 128 * draw.between(1, 2)}});
}

void check_right_and_within_rules(const Job& job) {
  INFO(describe(job));
  CHECK(run_verified(job).compiled.warnings.empty());
}

void add_random_matrix(Job& job, Draw& draw) {
  job.shape["rows"] = draw.between(1, 300);
  job.shape["cols"] = draw.between(2, 700);
}

}  // namespace

TEST_CASE("flash attention matches its reference under any tiling") {
  Draw draw(GENERATE(range(0, 40)));
  const Job job = random_dense_attention("flash_attention", draw);
  const Job first = with_random_blocks(job, draw);
  check_same_result(first, with_random_blocks(job, draw));
}

TEST_CASE("splash attention matches its reference under any tiling, in both variants") {
  Draw draw(GENERATE(range(100, 140)));
  const Job job = random_dense_attention("splash_attention", draw);
  const Job first = with_random_blocks(job, draw);
  check_same_result(first, with(with_random_blocks(job, draw), &Job::params, {{"variant", "tokamax"}}));
}

TEST_CASE("fast flash attention gives flash attention's result, within the compiler's rules") {
  Draw draw(GENERATE(range(150, 180)));
  Job fast = random_dense_attention("fast_flash_attention", draw);
  if (draw.one_in(3)) fast.shape["q_heads"] = 4 * dimension(fast, "kv_heads");
  Job slow = fast;
  slow.kernel = "flash_attention";
  for (const char* key : {"block_q", "block_kv", "block_kv_compute"}) fast.tiling[key] = 128 * draw.between(1, 3);
  check_same_result(fast, slow);
  CHECK(driver::compile_job(fast).warnings.empty());
}

TEST_CASE("the backward pass matches its reference under any tiling") {
  Draw draw(GENERATE(range(200, 230)));
  const Job job = random_dense_attention("flash_attention_backward", draw);
  const Job first = with_random_blocks(job, draw, {"", "_dq", "_dkv"});
  check_same_result(first, with(with_random_blocks(job, draw), &Job::tiling, {{"block_q_compute_dkv", 32}}));
}

TEST_CASE("splash attention's backward pass gives one result, split or fused") {
  Draw draw(GENERATE(range(250, 270)));
  const Job job = random_dense_attention("splash_attention_backward", draw);
  const auto tiled = [&] {
    return with(with_random_blocks(job, draw, {"", "_dkv"}), &Job::tiling,
                {{"block_q_dkv", 128 * draw.between(1, 2)},
                 {"block_q_dq", 128 * draw.between(1, 2)},
                 {"block_kv_dq", 128 * draw.between(1, 3)}});
  };
  const Job split = tiled();
  check_same_result(split, with(tiled(), &Job::params, {{"fused", true}}));
  CHECK(driver::compile_job(split).warnings.empty());
}

TEST_CASE("naive attention gives flash attention's result") {
  Draw draw(GENERATE(range(300, 315)));
  Job naive = random_dense_attention("naive_attention", draw);
  Job flash = naive;
  flash.kernel = "flash_attention";
  naive.tiling = {{"block_q", 8 * draw.between(4, 20)},
                  {"block_kv", 128 * draw.between(1, 3)},
                  {"block_rows", 8 * draw.between(4, 20)},
                  {"block_q_mix", 8 * draw.between(4, 20)},
                  {"block_kv_mix", 128 * draw.between(1, 3)}};
  check_same_result(naive, flash);
}

TEST_CASE("paged attention matches its reference for any table, tiling and split between cores") {
  Draw draw(GENERATE(range(400, 460)));
  Job job = random_job("paged_attention", draw);
  const Cache cache = add_random_split_cache(job, draw);
  const Job first = with(job, &Job::tiling, {{"pages_per_compute_block", draw.between(1, 4)}});
  job.tiling["pages_per_compute_block"] = draw.between(1, 12);
  if (cache.lengths.size() % 2 == 0) job.params["megacore_mode"] = "batch";
  check_same_result(first, job);
}

TEST_CASE("fast paged attention gives paged attention's result, within the compiler's rules") {
  Draw draw(GENERATE(range(460, 500)));
  Job slow = random_job("paged_attention", draw);
  const Cache cache = add_random_split_cache(slow, draw);
  Job fast =
      with(slow, &Job::tiling, {{"pages_per_compute_block", draw.between(1, 5)}, {"block_heads", draw.between(1, 4)}});
  fast.kernel = "fast_paged_attention";
  if (cache.lengths.size() % 2 == 0 && draw.one_in(2)) fast.params["megacore_mode"] = "batch";
  check_same_result(fast, slow);
  CHECK(driver::compile_job(fast).warnings.empty());
}

TEST_CASE("multi-query paged attention matches its reference for any table and tiling") {
  Draw draw(GENERATE(range(500, 540)));
  Job job = random_job("multi_query_paged_attention", draw);
  const Cache cache = add_random_split_cache(job, draw);
  const int64_t q_len = draw.between(1, 20);
  job.shape["q_len"] = q_len;
  if (draw.one_in(2)) {
    std::vector<int32_t> counts = cache.lengths;
    for (int32_t& count : counts) count = static_cast<int32_t>(draw.between(0, std::min<int64_t>(count, q_len)));
    supply(job, "effective_q_lens", {std::ssize(counts)}, counts);
  }
  const auto tiled = [&] {
    return with(job, &Job::tiling,
                {{"num_kv_pages_per_compute_block", draw.between(1, 5)},
                 {"num_queries_per_compute_block", draw.between(1, 24)}});
  };
  const Job first = tiled();
  check_same_result(first, tiled());
}

TEST_CASE("ragged paged attention matches its reference for any batch and tiling") {
  Draw draw(GENERATE(range(600, 660)));
  Job job = random_job("ragged_paged_attention", draw);
  add_random_heads(job, draw, draw.one_of({1, 2, 3, 4, 16}));
  add_random_scoring(job, draw);
  if (draw.one_in(2)) job = with(job, &Job::params, {{"k_scale", 0.3}, {"v_scale", 2.5}});
  const Cache cache = supply_random_table(job, draw, "kv_lens");
  const Shape shape{cache.num_pages, cache.page_size, 2 * dimension(job, "kv_heads"), dimension(job, "head_dim")};
  supply_random_pages(job, draw, cache, {"kv_pages"}, shape, shape[2] * shape[3]);

  // Multiples of 8 often end a sequence exactly where a block does.
  std::vector<int32_t> counts(cache.lengths.begin(),
                              cache.lengths.begin() + draw.between(1, std::ssize(cache.lengths)));
  for (int32_t& count : counts) count = std::min(count, draw.one_of<int32_t>({0, 1, 1, 8, 16, 21}));
  supply(job, "q_lens", {std::ssize(counts)}, counts);
  job.shape["max_tokens"] = std::max<int64_t>(std::reduce(counts.begin(), counts.end()) + draw.one_of({0, 0, 19}), 1);
  const auto tiled = [&] {
    return with(job, &Job::tiling,
                {{"num_kv_pages_per_block", draw.between(1, 5)}, {"num_queries_per_block", draw.one_of({3, 8, 32})}});
  };
  const Job first = tiled();
  check_same_result(first, tiled());
}

TEST_CASE("MLA decode matches its reference for any table and tiling") {
  Draw draw(GENERATE(range(660, 690)));
  Job job = random_job("mla_decode", draw);
  job.shape = {
      {"q_heads", draw.between(1, 20)}, {"latent_dim", draw.one_of({40, 128})}, {"rope_dim", draw.one_of({16, 64})}};
  if (draw.one_in(2)) job = with(job, &Job::params, {{"sm_scale", 0.25}, {"kv_scale", 0.3}});
  const Cache cache = supply_random_table(job, draw, "lengths");
  const int64_t width = dimension(job, "latent_dim") + dimension(job, "rope_dim");
  supply_random_pages(job, draw, cache, {"latent_pages"}, {cache.num_pages, cache.page_size, width}, width);
  const Job first = with(job, &Job::tiling, {{"pages_per_compute_block", draw.between(1, 3)}});
  check_same_result(first, with(job, &Job::tiling, {{"pages_per_compute_block", draw.between(4, 12)}}));
  CHECK(driver::compile_job(first).warnings.empty());
}

TEST_CASE("a fused QKV projection gives the result of three") {
  Draw draw(GENERATE(range(700, 710)));
  Job job = random_job("qkv_attention", draw);
  add_random_heads(job, draw, draw.one_of({1, 2, 8}));
  add_random_scoring(job, draw);
  job.shape.insert({{"batch", draw.between(1, 2)}, {"seq_len", draw.between(1, 200)}});
  job.shape["model_dim"] = draw.between(16, 300);
  job.params["causal"] = draw.one_in(2);
  const Job fused = with(job, &Job::tiling, {{"block_tokens", 64}, {"block_depth", 128}});
  check_same_result(fused, with(job, &Job::params, {{"fused", false}}));
}

TEST_CASE("matmul's epilogue gives the result of separate kernels") {
  Draw draw(GENERATE(range(800, 830)));
  Job job = random_job("matmul", draw);
  job.shape = {{"m", draw.between(1, 200)}, {"k", draw.between(1, 400)}, {"n", draw.between(1, 300)}};
  if (draw.one_in(3)) job.params = {{"dtype", draw.one_of<std::string>({"i8", "fp8_e4m3"})}, {"out_dtype", "f32"}};
  job.params["transpose_b"] = draw.one_in(2);
  job.params["activation"] = draw.one_of<std::string>({"none", "relu", "gelu", "silu"});
  if (draw.one_in(2)) job.inputs["bias"] = driver::InlineTensor();
  const Job fused = with(job, &Job::tiling, {{"block_m", 8 * draw.between(2, 9)}, {"block_k", 128}, {"block_n", 128}});
  job.tiling = {{"block_m", 64}, {"block_k", 256}, {"block_n", 256}};
  check_same_result(fused, with(job, &Job::params, {{"fused", false}}));
}

TEST_CASE("matmul matches its reference with any quantization") {
  Draw draw(GENERATE(range(830, 890)));
  Job job = random_job("matmul", draw);
  job.shape = {{"m", draw.between(1, 300)}, {"k", draw.between(1, 400)}, {"n", draw.between(1, 300)}};
  add_random_quantization(job, draw);
  job.params["transpose_b"] = draw.one_in(2);
  job.params["fused"] = !draw.one_in(4);
  if (draw.one_in(3)) job.params["activation"] = "silu";
  if (draw.one_in(3)) job.inputs["bias"] = driver::InlineTensor();
  if (draw.one_in(3)) job.inputs["a_max"] = driver::InlineTensor();
  check_right_and_within_rules(with_random_product_blocks(job, draw, 128));
}

TEST_CASE("the grouped products match their references for any groups and tiling") {
  const std::string kernel = GENERATE("grouped_matmul", "grouped_weight_gradient");
  Draw draw(GENERATE(range(1100, 1140)));
  Job job = random_job(kernel, draw);
  supply_random_groups(job, draw);
  job.params["variant"] = draw.one_of<std::string>({"jax", "tokamax"});
  if (draw.one_in(3)) job.params["out_dtype"] = "f32";
  if (kernel == "grouped_matmul") {
    job.params["transpose_b"] = draw.one_in(2);
    if (draw.one_in(2)) add_random_quantization(job, draw);
  }
  check_right_and_within_rules(with_random_product_blocks(job, draw, 16));
}

TEST_CASE("more buffers do not change the grouped gradient") {
  Draw draw(GENERATE(range(1150, 1160)));
  Job job = random_job("grouped_weight_gradient", draw);
  supply_random_groups(job, draw);
  job.shape = {
      {"m", round_up(dimension(job, "m"), 32)}, {"k", 128 * draw.between(1, 3)}, {"n", 128 * draw.between(1, 2)}};
  job.params["variant"] = "tokamax";
  job.tiling = {{"block_m", 32}, {"block_k", 128}, {"block_n", 128}};
  const Job deep = with(job, &Job::tiling, {{"input_buffer_count", draw.between(3, 5)}});
  check_same_result(job, deep);
  CHECK(driver::compile_job(deep).warnings.empty());
}

TEST_CASE("routing matches its reference under any tiling") {
  Draw draw(GENERATE(range(1200, 1240)));
  Job job = random_job("top_k_routing", draw);
  const int64_t groups = draw.one_of({1, 1, 3, 8});
  const int64_t kept = draw.between(1, groups);
  const int64_t size = draw.between(2, 40);
  job.shape = {{"rows", draw.between(1, 200)},
               {"experts", groups * size},
               {"k", draw.between(1, std::min<int64_t>(kept * size, 8))}};
  job.params = {{"dtype", draw.one_of<std::string>({"bf16", "f32"})},
                {"scoring", draw.one_of<std::string>({"softmax", "sigmoid"})},
                {"normalize", draw.one_in(2)},
                {"scale", draw.one_of<double>({1.0, 2.5})},
                {"expert_groups", groups},
                {"kept_groups", kept}};
  if (draw.one_in(2)) job.inputs["bias"] = driver::InlineTensor();
  job.tiling["block_rows"] = 8 * draw.between(1, 12);
  check_right_and_within_rules(job);
}

TEST_CASE("convolution and pooling give one result, fused or not") {
  Draw draw(GENERATE(range(900, 940)));
  Job job = random_job("conv_pool", draw);
  job.shape = {{"batch", draw.between(1, 3)},         {"height", draw.between(12, 30)},
               {"width", draw.between(12, 30)},       {"in_channels", draw.between(1, 5)},
               {"out_channels", draw.between(1, 40)}, {"filter_height", draw.between(1, 5)},
               {"filter_width", draw.between(1, 5)}};
  job.params.insert({{"stride", draw.between(1, 3)},
                     {"padding", draw.between(0, 6)},
                     {"pool_size", draw.between(1, 3)},
                     {"pool_stride", draw.between(1, 3)}});
  const Job fused = with(job, &Job::tiling, {{"block_rows", draw.between(1, 5)}});
  check_same_result(fused, with(job, &Job::params, {{"fused", false}}));
}

TEST_CASE("the kernels over rows match their references under any tiling") {
  const std::string kernel = GENERATE("softmax", "rms_norm", "layer_norm", "add", "tiled_sum");
  Draw draw(GENERATE(range(1000, 1008)));
  Job job = random_job(kernel, draw);
  add_random_matrix(job, draw);
  if (kernel == "rms_norm") job.params["residual"] = draw.one_in(2);
  Job small = with(job, &Job::tiling, {{"block_rows", 8 * draw.between(1, 9)}});
  if (kernel == "add" || kernel == "tiled_sum") small.tiling["block_cols"] = 128 * draw.between(1, 3);
  check_same_result(small, job);
}

}  // namespace tpusim::testing
