// No byte of an output, and no digit of a report, may depend on the number of threads.
#include <nlohmann/json.hpp>

#include "kernels/draw.hpp"

namespace tpusim::testing {
namespace {

// Returns the run on one thread.
Ran check_same_on_any_threads(const driver::Job& job) {
  INFO(describe(job));
  Ran alone = run_job(job, {.threads = 1});
  for (const int threads : {2, 5}) {
    const Ran shared = run_job(job, {.threads = threads});
    CHECK(shared.report().dump() == alone.report().dump());
    REQUIRE(!alone.outputs.empty());
    for (const auto& [name, output] : alone.outputs) CHECK((shared.outputs.at(name).bytes == output.bytes));
  }
  return alone;
}

}  // namespace

TEST_CASE("outputs and verdicts are the same on any number of threads") {
  // Each is large enough to be cut into several pieces.
  const std::string heads = R"("q_heads": 4, "kv_heads": 2, "head_dim": 128)";
  const std::string dense = R"("shape": {"batch": 1, "q_len": 600, "kv_len": 600, )" + heads + "}";
  const std::string cache = R"("page_size": 16, "max_kv_len": 512, )" + heads + "}";
  const std::string tall = R"("shape": {"m": 1100, "k": 256, "n": 256}, "tiling": {"block_m": 1024})";
  const std::vector<std::string> jobs{
      R"("flash_attention", "params": {"causal": true}, )" + dense,
      R"("flash_attention_backward", "params": {"sliding_window": 200}, )" + dense,
      R"("ring_attention", "slice": "v5e-4", "shape": {"batch": 1, "q_len": 512, "kv_len": 512, )" + heads + "}",
      R"("qkv_attention", "shape": {"batch": 1, "seq_len": 300, "model_dim": 256, )" + heads + "}",
      R"("paged_attention", "shape": {"batch": 3, )" + cache,
      R"("ragged_paged_attention", "shape": {"max_tokens": 200, "max_seqs": 2, )" + cache,
      R"("matmul", )" + tall,
      R"("matmul", "params": {"dtype": "i8"}, )" + tall,
      R"("matmul", "params": {"weight_dtype": "i4", "activation_dtype": "i8"}, )" + tall,
      R"("grouped_matmul", "shape": {"m": 1100, "k": 256, "n": 256, "groups": 3})",
      R"("top_k_routing", "shape": {"rows": 1100, "experts": 128, "k": 2})",
      R"("layer_norm", "shape": {"rows": 500, "cols": 700})",
      R"("adam", "shape": {"rows": 300, "cols": 640})"};
  for (const std::string& job : jobs)
    CHECK(check_same_on_any_threads(job_from(R"({"vmem_limit_mib": "max", "kernel": )" + job + "}")).verified());
}

TEST_CASE("a wrong kernel is described alike on any number of threads") {
  const Ran ran = check_same_on_any_threads(kernel_job(R"(
      kernel mine(a: bf16[1280, 256], b: bf16[256, 256]) -> (out: bf16[1280, 256]):
          reference("matmul")
          grid i: 5
          block a[256, 256] at (min(i, 3), 0), b[256, 256] at (0, 0), out[256, 256] at (i, 0)
          out[...] = bf16(a[...] @ b[...])
  )"));
  CHECK(ran.verification.value().text.starts_with("WRONG"));
}

}  // namespace tpusim::testing
