// Whatever makes a simulation fast must not change a cycle.
#include <nlohmann/json.hpp>

#include "harness/catch.hpp"
#include "harness/run.hpp"

namespace tpusim::testing {
namespace {

Json figures_of(const driver::Job& job, const sim::Options& simulation) {
  Json report = run_job(job, {.simulation = simulation, .verify = false}).report();
  report.erase("timing_only");
  std::erase_if(report["notes"].get_ref<Json::array_t&>(),
                [](const Json& note) { return note["kind"] == "unverified"; });
  return report;
}

TEST_CASE("no shortcut changes any figure of a report") {
  const std::string chip = GENERATE("v5e", "v5p");
  const std::string kernel = GENERATE(
      R"("kernel": "flash_attention", "params": {"causal": true}, "tiling": {"block_q": 128, "block_kv": 256},
         "shape": {"batch": 1, "q_heads": 2, "kv_heads": 1, "q_len": 700, "kv_len": 700, "head_dim": 128})",
      R"("kernel": "flash_attention_backward", "tiling": {"block_q": 128, "block_kv": 128},
         "shape": {"batch": 1, "q_heads": 2, "kv_heads": 2, "q_len": 256, "kv_len": 384, "head_dim": 128})",
      R"("kernel": "paged_attention", "tiling": {"pages_per_compute_block": 8}, "inputs": {"lengths": [512, 100, 200]},
         "shape": {"batch": 3, "q_heads": 8, "kv_heads": 2, "head_dim": 128, "page_size": 16, "max_kv_len": 512})",
      R"("kernel": "matmul", "tiling": {"block_m": 128, "block_k": 128}, "shape": {"m": 300, "k": 384, "n": 256})");
  INFO(kernel << " on " << chip);
  const driver::Job job = job_from(R"({"chip": ")" + chip + R"(", )" + kernel + "}");

  const Json slowest = figures_of(job, {});
  CHECK(slowest["cycles"] > 0);
  CHECK(figures_of(job, {.timing_only = true}) == slowest);
  CHECK(figures_of(job, {.timing_only = true, .check = false}) == slowest);
}

}  // namespace
}  // namespace tpusim::testing
