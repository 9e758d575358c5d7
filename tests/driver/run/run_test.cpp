#include "driver/run/run.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "driver/report/report_json.hpp"
#include "driver/tensors/tensor_file.hpp"
#include "harness/catch.hpp"
#include "harness/run.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tpusim::driver {
namespace {

using testing::job_from;
using testing::run_job;
using testing::timing_only;

const std::string matmul = R"({"kernel": "matmul", "shape": {"m": 512, "k": 256, "n": 384},
                               "tiling": {"block_m": 256, "block_k": 128, "block_n": 128}})";

int64_t sum_of(const Json& entries, const std::string& key = "") {
  int64_t sum = 0;
  for (const Json& entry : entries) sum += (key.empty() ? entry : entry.at(key)).get<int64_t>();
  return sum;
}

TEST_CASE("a matmul's report agrees with closed forms") {
  const Json report = run_job(matmul).report();
  CHECK(report["verification"]["passed"] == true);
  CHECK(report["flops"] == 2 * 512 * 256 * 384);
  CHECK(report["grid_steps"] == 2 * 2 * 3);
  const Json& a = report["hbm"]["tensors"]["a"];
  CHECK(a["read_bytes"] == 3 * 512 * 256 * 2);
  CHECK(a["least_bytes"] == 512 * 256 * 2);
  CHECK(report["hbm"]["write_bytes"] == 512 * 384 * 2);
  CHECK(report["hbm"]["transfers"] == 12 + 12 + 6);
  CHECK(report["vmem"]["declared_bytes"] == 2 * 2 * (256 * 128 + 128 * 128 + 256 * 128) + 4 * 256 * 128);
  CHECK(report["time_us"].get<double>() == Approx(report["cycles"].get<double>() / 1500));
  CHECK(report["chip"]["peak_flops_per_s"].get<double>() == Approx(197e12).epsilon(0.01));
}

TEST_CASE("every cycle is charged to one cause, line and stage") {
  for (const char* cores : {"1", "2"}) {
    Job job = example_job("naive_attention");
    apply_assignments(job, {std::string("chip.cores=") + cores});
    const Json report = to_json(report_of(job, timing_only));
    CHECK(report["stages"].size() > 1);
    CHECK(sum_of(report["cycles_by_cause"]) == report["cycles"]);
    CHECK(sum_of(report["lines"], "cycles") == report["cycles"]);
    CHECK(sum_of(report["stages"], "cycles") == report["cycles"]);
    for (const Json& share : report["utilization"]) CHECK((share >= 0 && share <= 1));
  }
}

TEST_CASE("a report's job runs again as it is, and timing only gives the same figures") {
  Job job = job_from(matmul);
  apply_assignments(job, {"chip.hbm.bandwidth_gb_per_s=100"});
  Json full = to_json(report_of(job));
  CHECK(full["chip"]["modified"] == true);
  CHECK(full["bound"] == "hbm");
  const Json again = to_json(report_of(read_job(full, "/"), timing_only));
  full["timing_only"] = true;
  full["verification"] = nullptr;
  full["notes"].insert(full["notes"].begin(),
                       Json{{"kind", "unverified"}, {"level", "caution"}, {"text", "Not verified: timing only"}});
  CHECK(again == full);
}

TEST_CASE("a dimension that has no effect is not passed over") {
  const Tensor x = Tensor::from_floats({DType::f32, {8, 128}}, std::vector<float>(1024, 1));
  const Job job = job_from(R"({"kernel": "softmax", "shape": {"rows": 64, "cols": "128"}})", {{"x", x}});
  CHECK(report_of(job).warnings == std::vector<std::string>{"shape.rows has no effect: the inputs make it 8"});

  Job saved = read_job(to_json(report_of(example_job("paged_attention"), timing_only)), "/");
  apply_assignments(saved, {"shape.max_kv_len=8192"});
  CHECK_THROWS_WITH(report_of(saved, timing_only),
                    says("max_kv_len is 8192, but pages_per_sequence (64) holds 1024 tokens"));
}

TEST_CASE("a mistaken name gets a way out") {
  CHECK_THROWS_WITH(example_job("flash"), says("did you mean 'flash_attention'?"));
  CHECK_THROWS_WITH(example_job("my_kernel"), says("`tpusim kernels` lists those"));
  Job job = example_job("flash_attention");
  apply_assignments(job, {"params.dtype=float16"});
  CHECK_THROWS_WITH(report_of(job), says("params.dtype is f16; choose from bf16, f32"));
}

TEST_CASE("inputs give the dimensions, from files or from memory") {
  const testing::ScratchFolder folder;
  write_npy(folder / "a.npy", Tensor::from_floats({DType::f32, {8, 128}}, std::vector<float>(1024, 0.5)));
  const Tensor b = Tensor::from_floats({DType::f32, {128, 256}}, std::vector<float>(32768, 3));
  Job job = job_from(R"({"kernel": "matmul"})", {{"b", b}});
  set_key(job, "inputs.a", folder / "a.npy");
  CHECK(run_job(job).floats("out") == std::vector<float>(2048, 0.5 * 3 * 128));

  set_key(job, "inputs.c", folder / "a.npy");
  CHECK_THROWS_WITH(compile_job(job), says("inputs.c: matmul has no such input"));
}

TEST_CASE("a table means the same inline and in a file of any type") {
  const testing::ScratchFolder folder;
  Job job = job_from(R"({"kernel": "paged_attention", "inputs": {"lengths": [7, 7]},
                         "shape": {"q_heads": 8, "kv_heads": 1, "head_dim": 128, "page_size": 16, "max_kv_len": 64}})");
  const std::vector<float> expected = run_job(job).floats("out");
  const auto save = [&](DType dtype, float second) {
    write_npy(folder / "lengths.npy", Tensor::from_floats({dtype, {2}}, std::vector<float>{7, second}));
    set_key(job, "inputs.lengths", folder / "lengths.npy");
  };
  for (const DType dtype : {DType::i32, DType::i8, DType::f32}) {
    save(dtype, 7);
    CHECK(run_job(job).floats("out") == expected);
    save(dtype, 100);
    CHECK_THROWS_WITH(compile_job(job), says("lengths[1]"));
  }
  set_key(job, "shape.batch", 2);
  set_key(job, "inputs.lengths", TPUSIM_SOURCE_DIR "/tests/driver/tensors/samples/one_number.npy");
  CHECK(run_job(job).floats("out") == expected);
}

TEST_CASE("a VMEM overflow names a tiling that fits") {
  const std::string one_stage = R"({"kernel": "matmul", "shape": {"m": 4096, "k": 8192, "n": 4096},
      "params": {"dtype": "f32"}, "tiling": {"block_m": 4096, "block_k": 8192, "block_n": 4096}})";
  const std::string keys_with_defaults_that_follow = R"({"kernel": "flash_attention_backward",
      "shape": {"batch": 1, "q_heads": 1, "kv_heads": 1, "q_len": 4096, "kv_len": 4096, "head_dim": 128},
      "tiling": {"block_q": 4096, "block_kv": 4096, "block_k": 4096}})";
  Job job = job_from(GENERATE_COPY(one_stage, keys_with_defaults_that_follow));
  std::string message;
  try {
    run_job(job, timing_only);
  } catch (const Error& error) {
    CHECK(error.kind() == ErrorKind::does_not_fit);
    message = error.what();
  }
  REQUIRE_THAT(message, says("This tiling fits"));
  std::istringstream flags(message.substr(message.find("--set tiling")));
  for (std::string flag, assignment; flags >> flag >> assignment;) apply_assignments(job, {assignment});
  const auto used = static_cast<int64_t>(run_job(job, timing_only).figure("/vmem/used_bytes"));
  CHECK(used <= 16 << 20);
  CHECK_THAT(message, says("fits, in " + format_bytes(used)));
}

TEST_CASE("tensors past the host's memory are refused, and can still be timed") {
  const std::string huge = R"(
      kernel corner(x: f32[1048576, 8388608]) -> (y: f32[8, 128]):
          grid i: 1
          block x[8, 128] at (0, 0)
          block y[8, 128] at (0, 0)
          y[...] = x[...]
  )";
  const Job job = testing::kernel_job(huge, {}, R"({"chip": {"base": "v5e", "hbm.capacity_gib": 65536}})");
  CHECK_THROWS_WITH(run_job(job), says("add --timing-only"));
  CHECK(run_job(job, timing_only).figure("/hbm/read_bytes") == 4096);
}

}  // namespace
}  // namespace tpusim::driver
