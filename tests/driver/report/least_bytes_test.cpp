#include <fmt/core.h>

#include <string>

#include "harness/catch.hpp"
#include "harness/run.hpp"

namespace tpusim::driver {
namespace {

constexpr int page_bytes = 2 * 16 * 128 * 2;  // of two KV heads

testing::Ran paged_run(const std::string& kernel, const std::string& keys) {
  return testing::run_job(
      fmt::format(R"({{"kernel": "{}", "shape.q_heads": 4, "shape.kv_heads": 2, "shape.head_dim": 128,
                      "shape.page_size": 16, "shape.pages_per_sequence": 8, {}}})",
                  kernel, keys),
      testing::timing_only);
}

double needed_key_pages(const std::string& kernel, const std::string& keys) {
  return paged_run(kernel, keys).figure("/hbm/tensors/k_pages/least_bytes") / page_bytes;
}

TEST_CASE("a paged cache's least bytes do not follow what the tiling fetches") {
  for (const int block : {1, 2, 8}) {
    const testing::Ran ran = paged_run(
        "paged_attention",
        fmt::format(R"("shape.batch": 3, "inputs.lengths": [17, 0, 16], "tiling.pages_per_compute_block": {})", block));
    CHECK(ran.figure("/hbm/tensors/k_pages/least_bytes") == 3 * page_bytes);
    CHECK(ran.figure("/stages/0/hbm/tensors/v_pages/least_bytes") == 3 * page_bytes);
    if (block == 8) CHECK(ran.figure("/hbm/tensors/k_pages/read_bytes") == 16 * page_bytes);
  }
}

TEST_CASE("only pages with a visible token are needed, and a shared one once") {
  const std::string two = R"("shape.batch": 2, "inputs.lengths": [64, 65], )";
  CHECK(needed_key_pages("paged_attention", two + R"("params.sliding_window": 16)") == 1 + 2);
  CHECK(needed_key_pages("paged_attention", two + R"("params.sliding_window": 17)") == 2 + 2);
  CHECK(needed_key_pages("paged_attention", two + R"("inputs.page_indices": [[0, 1, 2, 3, 0, 0, 0, 0],
                                                                             [0, 1, 4, 5, 6, 0, 0, 0]])") == 7);
  CHECK(needed_key_pages("multi_query_paged_attention", two + R"("shape.q_len": 8, "params.sliding_window": 16,
                                                                 "inputs.effective_q_lens": [2, 0])") == 2);

  const testing::Ran ragged = paged_run("ragged_paged_attention", R"("shape.max_tokens": 32, "shape.max_seqs": 3,
      "inputs.kv_lens": [100, 20, 128], "inputs.q_lens": [1, 20], "params.sliding_window": 4)");
  CHECK(ragged.figure("/hbm/tensors/kv_pages/least_bytes") == (1 + 2) * 2 * page_bytes);
}

TEST_CASE("a user's kernel gets its least bytes from its reference, even if it never reads the lengths") {
  const std::string reads_everything = R"(
    kernel mine(q: bf16[1, 8, 128], k_pages: bf16[2, 8, 16, 128], v_pages: bf16[2, 8, 16, 128], lengths: i32[1],
                page_indices: i32[1, 8]) -> (out: bf16[1, 8, 128]):
        input page_indices = shuffled(8)
        reference("paged_attention")
        grid page: 8
        block k_pages[2, None, 16, 128] at (0, page, 0, 0)
        block out[None, 8, 128] at (0, 0, 0)
        out[...] = k_pages[0, 0:8])";
  const auto least_with = [&](const std::string& keys) {
    return testing::run_kernel(reads_everything, {}, keys, testing::timing_only)
        .figure("/hbm/tensors/k_pages/least_bytes");
  };
  CHECK(least_with(R"({"inputs.lengths": 33})") == 3 * page_bytes);
  // Tables that the reference would refuse say nothing about the need.
  CHECK(least_with(R"({"inputs.lengths": 1000})") == 8 * page_bytes);
}

}  // namespace
}  // namespace tpusim::driver
