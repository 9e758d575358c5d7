// Each bound is held against a run of the kernel with the change that it proposes.
#include "driver/report/headroom.hpp"

#include <fmt/core.h>

#include "harness/catch.hpp"
#include "harness/run.hpp"

namespace tpusim::driver {
namespace {

Report timed_example(const std::string& kernel, const std::vector<std::string>& assignments) {
  Job job = example_job(kernel);
  apply_assignments(job, assignments);
  return report_of(job, testing::timing_only);
}

// The changed kernel comes within `slack` of the bound, and does not beat it.
void check_reaches(const Report& changed, const Headroom& bound, double slack) {
  CHECK(changed.time_us >= 0.99 * bound.time_us);
  CHECK(changed.time_us <= (1 + slack) * bound.time_us);
}

TEST_CASE("the time without waiting is that of the double-buffered kernel") {
  const auto with_buffers = [](int buffers) {
    const std::string source = fmt::format(R"(
        kernel waves(x: f32[65536, 256]) -> (y: f32[65536, 256]):
            grid i: 64
            block x[1024, 256] at (i, 0) buffers {0}
            block y[1024, 256] at (i, 0) buffers {0}
            y[...] = sin(x[...]))",
                                           buffers);
    return report_of(testing::kernel_job(source), testing::timing_only);
  };
  const Headroom first = headroom_of(with_buffers(1)).at(0);
  CHECK(first.cause == Limit::dma_wait);
  CHECK_THAT(first.change, says("before its data is used"));
  CHECK_THAT(first.text, says("test.tile:"));
  check_reaches(with_buffers(2), first, 0.1);
}

TEST_CASE("the time without a paged kernel's largest causes is near that of the fast one") {
  const std::vector<std::string> decode{"shape.batch=32", "shape.max_kv_len=4096",
                                        R"(inputs.lengths={"min": 100, "max": 4096})"};
  const std::vector<Headroom> headroom = headroom_of(timed_example("paged_attention", decode));
  REQUIRE(headroom.size() >= 2);
  CHECK(headroom[0].cause == Limit::latency);
  CHECK(headroom[1].cause == Limit::dma_issue);
  CHECK(headroom[1].text.starts_with("Also without issuing DMAs: "));
  check_reaches(timed_example("fast_paged_attention", decode), headroom.back(), 0.15);
}

TEST_CASE("the time without temporaries is near that of the fused kernel") {
  std::vector<std::string> product{
      "shape.m=8192",           "shape.k=128",         "shape.n=4096",        "inputs.bias=true",
      "params.activation=relu", "tiling.block_m=1024", "tiling.block_n=4096", "vmem_limit_mib=max"};
  const Report fused = timed_example("matmul", product);
  product.emplace_back("params.fused=false");
  const std::vector<Headroom> headroom = headroom_of(timed_example("matmul", product));
  CHECK(headroom.at(0).cause == Limit::hbm);
  CHECK_THAT(headroom[0].change, says("Fuse the stages"));
  check_reaches(fused, headroom[0], 0.1);
}

TEST_CASE("the work that a result needs is never offered as a gain") {
  CHECK(headroom_of(timed_example("add", {"shape.rows=65536"})).empty());
  CHECK(headroom_of(timed_example("matmul", {"shape.m=8192", "shape.k=8192", "shape.n=8192", "tiling.block_m=1024",
                                             "tiling.block_k=2048", "tiling.block_n=1024", "vmem_limit_mib=max"}))
            .empty());
}

TEST_CASE("padding and masked work are told apart") {
  const auto change_to_products = [](const std::vector<std::string>& assignments) {
    for (const Headroom& step : headroom_of(timed_example("flash_attention", assignments))) {
      if (step.cause == Limit::mxu) return step.change;
    }
    return std::string();
  };
  CHECK_THAT(change_to_products({"shape.head_dim=64"}), says("fill 50% of the arrays"));
  CHECK_THAT(change_to_products({"params.causal=true", "tiling.block_q=1024", "tiling.block_kv=2048"}),
             says("50% of the products' work is masked away"));
}

}  // namespace
}  // namespace tpusim::driver
