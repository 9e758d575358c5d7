// Jobs on several chips: how their tensors are split, and the library's kernels for them.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "assembler/binary.hpp"
#include "assembler/text.hpp"
#include "driver/report/report_json.hpp"
#include "harness/catch.hpp"
#include "harness/outcome.hpp"

namespace tpusim::testing {
namespace {

TEST_CASE("the ring kernels are right on rings of every kind") {
  const auto [chip, chips] =
      GENERATE(table<std::string, int>({{"v5e", 1}, {"v5e", 2}, {"v5e", 3}, {"v4", 4}, {"v6e", 9}, {"v7x", 8}}));
  const std::string job = GENERATE_COPY(values<std::string>({
      fmt::format(R"("kernel": "ring_all_gather", "shape": {{"rows": {}, "cols": 128}})", 8 * chips),
      fmt::format(R"("kernel": "ring_all_gather", "shape": {{"rows": {}, "cols": 128}})", 48 * chips),
      fmt::format(
          R"("kernel": "all_gather_matmul", "shape": {{"m": {}, "k": 256, "n": {}}}, "tiling": {{"block_m": 16, "block_k": 128}})",
          32 * chips, 128 * chips),
      fmt::format(
          R"("kernel": "all_gather_matmul", "shape": {{"m": {}, "k": 128, "n": {}}}, "params": {{"overlap": false}})",
          16 * chips, 128 * chips),
      fmt::format(R"("kernel": "ring_attention", "params": {{"causal": true}}, "tiling": {{"block_q": 64}},
                     "shape": {{"batch": 1, "q_heads": 2, "kv_heads": 2, "q_len": {0}, "kv_len": {0}, "head_dim": 128}})",
                  128 * chips),
      fmt::format(R"("kernel": "ring_attention", "params": {{"soft_cap": 20}}, "tiling": {{"block_kv": 128}},
                     "shape": {{"batch": 2, "q_heads": 2, "kv_heads": 1, "q_len": {}, "kv_len": {}, "head_dim": 128}})",
                  16 * chips, 256 * chips),
  }));
  CAPTURE(chip, chips, job);
  const std::string whole = fmt::format(R"({{"chip": "{}", "mesh": {}, {}}})", chip, chips, job);
  const Ran ran = run_job(whole);
  CHECK(ran.verified());
  CHECK(ran.report()["warnings"] == Json::array());
  CHECK(run_job(whole, timing_only).cycles == ran.cycles);
}

TEST_CASE("overlapping the gather with the products saves most of its time") {
  const auto time_of = [](const std::string& job) {
    return run_job(driver::load_job(TPUSIM_SOURCE_DIR "/configs/jobs/" + job), timing_only);
  };
  const Ran first = time_of("all_gather_matmul_unfused.json");
  const double saved = first.figure("/time_us") - time_of("all_gather_matmul.json").figure("/time_us");
  CHECK(saved > 0.5 * first.figure("/stages/0/time_us"));
}

TEST_CASE("a job can split a kernel that was written for one chip") {
  const auto flash = [](int heads, const std::string& keys) {
    return fmt::format(R"({{"kernel": "flash_attention", {}
        "shape": {{"batch": 2, "q_heads": {}, "kv_heads": {}, "q_len": 128, "kv_len": 128, "head_dim": 128}}}})",
                       keys, 2 * heads, heads);
  };
  const std::string heads = R"([null, "chips"])";
  const Ran split = run_job(
      flash(4, fmt::format(R"("slice": "v5e-4", "split": {{"q": {0}, "k": {0}, "v": {0}, "out": {0}}},)", heads)));
  CHECK(split.verified());
  CHECK(split.cycles == run_job(flash(1, ""), timing_only).cycles);
  CHECK(split.figure("/flops") == run_job(flash(4, ""), timing_only).figure("/flops"));

  const Json report = split.report();
  CHECK(report["job"]["shape"]["q_heads"] == 8);
  CHECK(run_job(report.dump(), timing_only).cycles == split.cycles);
  CHECK(to_json(driver::read_report(report, "report"))["slice"] == report["slice"]);
}

TEST_CASE("a tensor with two layouts is split in the one that it has") {
  const auto [is_transposed, split] =
      GENERATE(table<bool, std::string>({{false, R"([null, "chips"])"}, {true, R"(["chips"])"}}));
  const auto matmul = [is_transposed = is_transposed](int n, const std::string& keys) {
    return fmt::format(
        R"({{"kernel": "matmul", {} "shape": {{"m": 128, "k": 256, "n": {}}}, "params.transpose_b": {}}})", keys, n,
        is_transposed);
  };
  const Ran ran =
      run_job(matmul(1024, fmt::format(R"("mesh": 2, "split": {{"b": {}, "out": [null, "chips"]}},)", split)));
  CHECK(ran.verified());
  CHECK(ran.cycles == run_job(matmul(512, ""), timing_only).cycles);
}

TEST_CASE("on several chips, a dimension cannot choose a tensor's layout") {
  const std::string kernel = R"(
    kernel test(x: f32[m, 128] if m > 8 else f32[128, m]) -> ():
        shape m = 16
        pass)";
  CHECK_NOTHROW(run_kernel(kernel, {}, R"({"shape.m": 32})"));
  CHECK_THROWS_WITH(run_kernel(kernel, {}, R"({"shape.m": 32, "mesh": 2})"), says("a dimension cannot choose between"));
}

TEST_CASE("each chip gets its own part of a tensor") {
  std::vector<int32_t> numbers(32);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Ran ran =
      run_kernel(R"(
    kernel test(x: i32[split(rows, "y"), split(cols, "x")]) -> (y: i32[split(1, "x", "y"), rows * cols]):
        prefetch x
        scratch done: semaphore
        start_copy(x, y, done)
        wait_copy(y, done))",
                 {{"x", Tensor::from_integers({DType::i32, {4, 8}}, numbers)}}, R"({"mesh": {"x": 4, "y": 2}})");
  CHECK(ran.integers("y") == std::vector{0, 1, 8,  9,  16, 17, 24, 25, 2, 3, 10, 11, 18, 19, 26, 27,
                                         4, 5, 12, 13, 20, 21, 28, 29, 6, 7, 14, 15, 22, 23, 30, 31});
}

TEST_CASE("an output that every chip holds must be right on each") {
  const Ran ran = run_kernel(R"(
    kernel test(x: f32[8, 128]) -> (out: f32[8, 128]):
        reference("ring_all_gather")
        grid i: 1
        block x[8, 128] at (0, 0)
        block out[8, 128] at (0, 0)
        out[...] = x[...] * (2 if chip_index() == 2 else 1))",
                             {}, R"({"slice": "v5e-4"})");
  CHECK_FALSE(ran.verified());
  CHECK_THAT(ran.verification.value().patterns.at(0), says("on chip 2, though right on chip 0"));
}

TEST_CASE("a program for several chips survives assembly and encoding") {
  const Program program =
      driver::compile_job(
          job_from(
              R"({"kernel": "all_gather_matmul", "mesh": {"x": 2, "y z": 2}, "shape": {"m": 64, "k": 128, "n": 512}})"))
          .program;
  CHECK(decode_binary(encode_binary(program), "a.tbin") == program);
  CHECK(parse_assembly(write_assembly(program, {}), "a.tasm") == program);
}

TEST_CASE("a mesh or a split that cannot work is refused by name") {
  const auto [keys, message] = GENERATE(table<std::string, std::string>({
      {R"("slice": "v5e-4", "mesh": {"x": 2, "y": 4})",
       "the slice v5e-4 has 4 chips, and cannot hold the mesh (x: 2, y: 4), which has 8; use v5e-8"},
      {R"("slice": "v5e-5")", "there is no slice named 'v5e-5'; give one of v5e-1, v5e-4"},
      {R"("slice": "v5e-4", "chip": "v6e")", "the slice v5e-4 is not made of v6e chips; give a slice such as v6e-4"},
      {R"("slice": "v4-1024")", "has 512 chips, and a kernel can be simulated on 256"},
      {R"("mesh": {"x": 0})", "mesh.x is 0; give from 1 to 256 chips"},
      {R"("mesh": [2, 2])", "give a number of chips, or named axes"},
      {R"("mesh": 3)",
       "shape.rows is 64, which does not divide among the 3 chips that x is split over; give a multiple, such as 66"},
      {R"("mesh": {"x": 2}, "split": {"x": "y"})", "split.x: the mesh (x: 2) has no axis 'y'"},
      {R"("mesh": 2, "split": {"z": "chips"})", "split.z: ring_all_gather has no such tensor"},
      {R"("mesh": 2, "split": {"x": [null, null, "chips"]})", "split.x: it names 3 axes, but the tensor has 2"},
      {R"("mesh": 2, "split": {"x": [null, "chips"]})", "x is split in 2 along cols, which is also axis 1 of out"},
      {R"("mesh": 2, "split": {"x": 0})", "split.x holds 0; give for each axis of the tensor null, or"},
  }));
  CHECK_THROWS_WITH(
      run_job(fmt::format(R"({{"kernel": "ring_all_gather", "shape": {{"rows": 64, "cols": 128}}, {}}})", keys)),
      says(message));
}

TEST_CASE("a supplied tensor that does not divide is refused") {
  const Tensors inputs{{"x", Tensor::zeros({DType::bf16, {10, 128}})}};
  CHECK_THROWS_WITH(run_job(job_from(R"({"kernel": "ring_all_gather", "mesh": 4})", inputs)),
                    says("axis 0 of inputs.x has 10 elements, which do not divide among 4 chips; pad it to 12"));
}

}  // namespace
}  // namespace tpusim::testing
