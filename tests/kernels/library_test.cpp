// The library as users meet it: its example jobs, upstream's outputs, its traffic and its refusals.
#include <filesystem>
#include <map>
#include <set>

#include "harness/catch.hpp"
#include "harness/run.hpp"
#include "kernels/reference/reference.hpp"
#include "support/error.hpp"

namespace tpusim::testing {
namespace {

std::vector<std::string> jobs_in(const std::string& folder) {
  std::set<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(TPUSIM_SOURCE_DIR) / folder)) {
    if (entry.path().extension() == ".json") paths.insert(entry.path());
  }
  return {paths.begin(), paths.end()};
}

// A kernel at its example shape, or an example job, changed as --set would.
driver::Job job_of(const std::string& name, const std::vector<std::string>& assignments = {}) {
  driver::Job job = driver::load_job(name.ends_with(".json") ? TPUSIM_SOURCE_DIR "/configs/jobs/" + name : name);
  driver::apply_assignments(job, assignments);
  return job;
}

Ran timed(const std::string& name, const std::vector<std::string>& assignments = {}) {
  return run_job(job_of(name, assignments), timing_only);
}

int64_t bytes_read(const Ran& ran, const std::string& tensor) {
  return static_cast<int64_t>(ran.figure("/hbm/tensors/" + tensor + "/read_bytes"));
}

double bytes_moved(const Ran& ran) { return ran.figure("/hbm/read_bytes") + ran.figure("/hbm/write_bytes"); }

constexpr int64_t row_bytes = 256;  // 128 elements of bf16

// A kernel that computes the same as another shares its reference.
std::string reference_of(const std::string& kernel) {
  const std::map<std::string, std::string> shared{{"all_gather_matmul", "matmul"},
                                                  {"fast_flash_attention", "flash_attention"},
                                                  {"fast_paged_attention", "paged_attention"},
                                                  {"ring_attention", "flash_attention"}};
  return shared.contains(kernel) ? shared.at(kernel) : kernel;
}

}  // namespace

TEST_CASE("every kernel has a reference and an example job, and each job runs") {
  std::set<std::string> kernels;
  for (const std::string& path : jobs_in("configs/jobs")) {
    INFO(path);
    const Ran ran = run_job(driver::load_job(path), timing_only);
    CHECK(ran.cycles > 0);
    CHECK(ran.figure("/useful_flops") <= ran.figure("/flops"));
    kernels.insert(ran.compiled.signature.name);
  }
  CHECK(std::vector(kernels.begin(), kernels.end()) == driver::library_kernel_names());
  std::erase_if(kernels, [](const std::string& name) { return reference_of(name) != name; });
  CHECK(reference::names() == std::vector(kernels.begin(), kernels.end()));
}

TEST_CASE("every kernel runs by name, and names its own reference") {
  const std::string name = GENERATE(from_range(driver::library_kernel_names()));
  INFO(name);
  CHECK(timed(name).compiled.reference == reference_of(name));
}

TEST_CASE("the kernels give upstream's outputs") {
  const std::string path = GENERATE(from_range(jobs_in("tests/kernels/upstream")));
  INFO(path);
  driver::Job job = driver::load_job(path);
  CHECK(run_job(job).verified());
  job.expected.clear();
  CHECK(run_job(job).verified());
}

TEST_CASE("the fast kernels give upstream's outputs too") {
  const std::string name = GENERATE("flash_causal_short_q", "paged_int8");
  driver::Job job = driver::load_job(TPUSIM_SOURCE_DIR "/tests/kernels/upstream/" + name + ".json");
  job.kernel.insert(0, "fast_");
  job.tiling.clear();
  CHECK(run_job(job).verified());
}

TEST_CASE("fast paged attention fetches the pages in sight, each in one DMA for all heads") {
  const Ran ran = timed("fast_paged_attention",
                        {"shape.batch=4", "inputs.lengths=[512, 0, 100, 200]", "params.sliding_window=160"});
  constexpr int64_t pages = 10 + 0 + 7 + 11;
  CHECK(bytes_read(ran, "v_pages") == row_bytes * 8 * 16 * pages);
  // Each sequence also moves q and out, and two tables reach SMEM first.
  CHECK(ran.figure("/hbm/transfers") == (2 * pages) + (2 * 4) + 2);
}

TEST_CASE("the fast kernels take fewer cycles than those that they replace") {
  const std::string chip = GENERATE("chip=v5e", "chip=v6e");
  const auto gain = [&](const std::string& kernel, const std::vector<std::string>& assignments) {
    return static_cast<double>(timed(kernel, assignments).cycles) /
           static_cast<double>(timed("fast_" + kernel, assignments).cycles);
  };
  CHECK(gain("paged_attention", {chip, R"(inputs.lengths={"min": 100, "max": 1024})"}) > 1.8);
  CHECK(gain("flash_attention", {chip, "shape.kv_heads=2", "params.causal=true"}) > 1.3);
}

TEST_CASE("causal attention fetches only the blocks that upstream does") {
  const std::vector<std::string> square{"shape.q_heads=2", "shape.q_len=1024", "params.causal=true",
                                        "tiling.block_q=256", "tiling.block_kv=256"};
  // Of the ten live blocks in a head, the first is still held when the second row starts.
  const std::string kernel = GENERATE("flash_attention", "splash_attention");
  CHECK(bytes_read(timed(kernel, square), "k") == row_bytes * 256 * 9 * 2);
}

TEST_CASE("the backward kernels fetch what upstream's do") {
  const Ran ran = timed("flash_attention_backward", {"shape.q_heads=1", "shape.q_len=1024", "params.causal=true",
                                                     "tiling.block_q=256", "tiling.block_kv=256"});
  const auto stage_bytes = [&](const std::string& stage) {
    return ran.figure("/stages/" + stage + "/hbm/read_bytes") + ran.figure("/stages/" + stage + "/hbm/write_bytes");
  };
  constexpr int64_t statistic_bytes = 512;
  // dkv: K, V and their gradients once. q, d_out and the row dots in the 10 live steps, and in the first skipped step
  // of 3 key blocks. The maximum and sum in all 16.
  CHECK(stage_bytes("2") ==
        (row_bytes * 4 * 1024) + (((2 * row_bytes) + statistic_bytes) * 256 * 13) + (statistic_bytes * 2 * 256 * 16));
  // dq: q, d_out, dq and the three statistics once, and K and V as in the forward pass.
  CHECK(stage_bytes("3") == ((row_bytes + statistic_bytes) * 3 * 1024) + (row_bytes * 2 * 256 * 9));
}

TEST_CASE("splash attention gives no grid step to blocks outside its masks") {
  std::vector<std::string> banded{"shape.q_heads=1",    "shape.q_len=2048",    "params.causal=true",
                                  "tiling.block_q=256", "tiling.block_kv=256", "params.sliding_window=257"};
  CHECK(timed("splash_attention", banded).figure("/grid_steps") == 16);
  banded.emplace_back("params.variant=tokamax");
  CHECK(timed("splash_attention", banded).figure("/grid_steps") == 15);
}

TEST_CASE("the paged kernels fetch whole blocks, one DMA for each page") {
  const Ran decode = timed("paged_attention",
                           {"shape.batch=4", "inputs.lengths=[512, 0, 100, 200]", "tiling.pages_per_compute_block=8"});
  CHECK(bytes_read(decode, "v_pages") == row_bytes * 8 * (512 + 128 + 256));
  // Each of the 32 grid steps also moves q, out, m and l, and two tables reach SMEM first.
  CHECK(decode.figure("/hbm/transfers") == (2 * 8 * (32 + 8 + 16)) + (4 * 32) + 2);

  // Queries at 100 to 131 and 132 to 163 each need two blocks of 128; those at 0 to 31 and 32 to 63 need one.
  const Ran several = timed("multi_query_paged_attention",
                            {"shape.batch=2", "inputs.lengths=[164, 64]", "tiling.num_kv_pages_per_compute_block=8",
                             "tiling.num_queries_per_compute_block=32"});
  CHECK(bytes_read(several, "k_pages") == row_bytes * 8 * 128 * (2 + 2 + 1 + 1));

  // The second sequence lies in two blocks of queries, so its three blocks of keys move twice.
  const Ran ragged =
      timed("ragged_paged_attention", {"shape.max_seqs=3", "inputs.kv_lens=[100, 300, 128]", "inputs.q_lens=[1, 40, 1]",
                                       "tiling.num_kv_pages_per_block=8", "tiling.num_queries_per_block=32"});
  CHECK(bytes_read(ragged, "kv_pages") == row_bytes * 16 * 128 * (1 + (2 * 3) + 1));
  CHECK(ragged.figure("/useful_flops") == 4 * 32 * 128 * (100 + ((261 + 300) * 20) + 128));
}

TEST_CASE("MLA decode fetches each page that holds a token, once for all heads") {
  const Ran ran = timed("mla_decode", {"shape.batch=4", "inputs.lengths=[1024, 0, 100, 577]"});
  CHECK(bytes_read(ran, "latent_pages") == int64_t{2} * 576 * 64 * (16 + 2 + 10));
}

TEST_CASE("splash attention's backward pass leaves out hidden blocks unless it is fused") {
  std::vector<std::string> banded{"shape.q_heads=1",    "shape.q_len=2048",    "params.causal=true",
                                  "tiling.block_q=256", "tiling.block_kv=256", "params.sliding_window=257"};
  CHECK(timed("splash_attention_backward", banded).figure("/stages/2/grid_steps") == 8 * 2);
  banded.emplace_back("params.fused=true");
  const Ran fused = timed("splash_attention_backward", banded);
  CHECK(fused.figure("/stages/2/grid_steps") == 8 * 8);
  // Each of the 8 blocks of keys writes a whole dq, beside dk and dv.
  CHECK(fused.figure("/stages/2/hbm/write_bytes") == row_bytes * 2048 * (8 + 2));
}

TEST_CASE("a grouped product visits a block once for each group with rows in it") {
  // The groups lie in blocks 0 and 1, in none, in 1, and in 1 to 3.
  const std::vector<std::string> uneven{"shape.m=512", "shape.k=128", "shape.n=128", "tiling.block_m=128",
                                        "inputs.group_sizes=[130, 0, 6, 376]"};
  const Ran forward = timed("grouped_matmul", uneven);
  CHECK(forward.figure("/stages/1/grid_steps") == 6);
  CHECK(bytes_read(forward, "b") == row_bytes * 128 * 3);
  CHECK(bytes_read(forward, "a") == row_bytes * 512);
  CHECK(timed("grouped_weight_gradient", uneven).figure("/stages/1/grid_steps") == 7);
}

TEST_CASE("quantized weights move in their own width") {
  const Ran ran = timed("matmul_fp4.json");
  CHECK(bytes_read(ran, "b") == 2880 * 5760 / 2);
  CHECK(bytes_read(ran, "b_scales") == 2880 * 5760 / 32);
}

TEST_CASE("two cores share out paged attention") {
  const Cycles one = timed("paged_attention", {"chip.cores=2", "params.megacore_mode=none"}).cycles;
  const std::string mode = GENERATE("batch", "kv_head");
  CHECK(timed("paged_attention", {"chip.cores=2", "params.megacore_mode=" + mode}).cycles < one * 3 / 4);
}

TEST_CASE("fusion saves traffic and time") {
  const auto [fused_job, unfused_job] =
      GENERATE(table<std::string, std::string>({{"flash_attention.json", "naive_attention.json"},
                                                {"matmul.json", "matmul_unfused.json"},
                                                {"qkv_attention.json", "qkv_attention_unfused.json"},
                                                {"conv_pool.json", "conv_pool_unfused.json"}}));
  INFO(fused_job);
  const Ran fused = timed(fused_job);
  const Ran unfused = timed(unfused_job);
  CHECK(fused.figure("/useful_flops") == unfused.figure("/useful_flops"));
  CHECK(bytes_moved(fused) < 0.8 * bytes_moved(unfused));
  CHECK(fused.cycles < unfused.cycles);
}

TEST_CASE("PyTorch/XLA's default sizes for training come back as they were entered") {
  const Ran ran = timed(
      "flash_attention_backward",
      {"shape.batch=2", "tiling.block_q=512", "tiling.block_k_major=512", "tiling.block_k=512", "tiling.block_b=2",
       "tiling.block_q_major_dkv=512", "tiling.block_k_major_dkv=512", "tiling.block_k_dkv=512",
       "tiling.block_q_dq=1024", "tiling.block_k_major_dq=512", "tiling.block_k_dq=256"});
  CHECK(ran.compiled.upstream_calls.at(0).text ==
        "BlockSizes(block_q=512, block_k_major=512, block_k=512, block_b=2, block_q_major_dkv=512, block_q_dkv=512, "
        "block_k_major_dkv=512, block_k_dkv=512, block_q_dq=1024, block_k_major_dq=512, block_k_dq=256)");
  CHECK(ran.compiled.upstream_refusals.empty());
  CHECK(timed("paged_attention", {"tiling.pages_per_compute_block=5"}).compiled.upstream_refusals.size() == 1);
}

TEST_CASE("bad input is refused by name and position") {
  const auto refused = [](const std::string& kernel, const std::vector<std::string>& assignments,
                          const std::string& message) { CHECK_THROWS_WITH(timed(kernel, assignments), says(message)); };
  refused("flash_attention", {"shape.kv_heads=3"}, "q_heads (8) must be a multiple of kv_heads (3)");
  refused("flash_attention", {"inputs.q_segment_ids=1"}, "give both q_segment_ids and kv_segment_ids");
  refused("flash_attention", {"params.soft_cap=0"}, "soft_cap is 0");
  refused("splash_attention", {"params.sliding_window=0"}, "sliding_window is 0");
  refused("flash_attention_backward", {"tiling.block_kv_dq=200"}, "block_kv_dq is 200; it must be a multiple of 128");
  refused("conv_pool", {"shape.filter_height=300"}, "a filter of 300 does not fit in 224 pixels");
  refused("conv_pool", {"params.pool_stride=0"}, "pool_stride is 0; it must be at least 1");
  refused("conv_pool", {"params.pool_size=223"}, "pool_size is 223");
  refused("layer_norm", {"params.epsilon=-1"}, "epsilon is -1");
  refused("flash_attention", {"params.sliding_window=1e12"}, "sliding_window is 1000000000000");

  refused("matmul", {"params.activation_dtype=int8"}, "need quantized weights; set weight_dtype too");
  refused("matmul", {"params.dtype=int8", "params.weight_dtype=int4"}, "make i8 the activation_dtype instead");
  refused("matmul", {"params.weight_dtype=int4", "params.scale_block=48"}, "scale_block is 48; give 16, 32, 64 or");
  refused("matmul", {"params.weight_dtype=int4", "params.scale_block=384"}, "a multiple of scale_block, such as 768");
  refused("grouped_matmul", {"inputs.group_sizes=[5, -1]"}, "group_sizes[1] is -1");
  refused("grouped_weight_gradient", {"inputs.group_sizes=[4000, 100]"}, "group_sizes add up to 4100, but m is 4096");
  refused("top_k_routing", {"params.expert_groups=3"}, "expert_groups is 3; it must divide experts (128)");
  refused("top_k_routing", {"params.expert_groups=32", "params.kept_groups=1"}, "k is 8, but a row has only 4 experts");
  refused("splash_attention_backward", {"tiling.block_q_dkv=64"}, "block_q_dkv is 64; it must be a multiple of 128");
  refused("mla_decode", {"inputs.lengths=[5, 1025]"}, "lengths[1] is 1025");

  const std::string paged = "paged_attention";
  refused(paged, {"shape.batch=2", "inputs.lengths=[5, 1025]"},
          "lengths[1] is 1025, but must be from 0 to 1024: pages_per_sequence is 64");
  refused(paged, {"shape.batch=2", "inputs.lengths=[-1, 5]"}, "lengths[0] is -1");
  refused(paged, {"inputs.lengths=[5, 17]", "inputs.page_indices=[[0, -1], [1, 4]]"}, "page_indices[1, 1] is 4");
  refused(paged, {"shape.batch=3", "params.megacore_mode=batch"}, "needs an even batch");
  refused(paged, {"shape.batch=256", "shape.max_kv_len=16384", "shape.kv_heads=1"}, "page_indices");
  refused("multi_query_paged_attention", {"inputs.lengths=[70, 3]", "inputs.effective_q_lens=[64, 4]"},
          "effective_q_lens[1] is 4, but lengths[1] is 3");

  const std::string ragged = "ragged_paged_attention";
  refused(ragged, {"inputs.cu_q_lens=[1, 2, 3]"}, "cu_q_lens[0] is 1");
  refused(ragged, {"inputs.cu_q_lens=[0, 5, 3]"}, "cu_q_lens[2] is 3, less than cu_q_lens[1]");
  refused(ragged, {"inputs.cu_q_lens=[0, 5, 257]"}, "cu_q_lens[2] is 257");
  refused(ragged, {"inputs.q_lens=[4, 9]", "inputs.kv_lens=[4, 8]"}, "kv_lens[1] is 8, but that sequence has 9");
  refused(ragged, {"inputs.q_lens=[200, 100]"}, "q_lens add up to 300");
  refused(ragged, {"inputs.q_lens=[1]", "inputs.num_seqs=[1]"}, "give it or them");
  refused(ragged, {"inputs.num_seqs=[9]"}, "num_seqs[0] is 9");
}

}  // namespace tpusim::testing
