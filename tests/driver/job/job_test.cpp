#include "driver/job/job.hpp"

#include <nlohmann/json.hpp>

#include "driver/job/compiled_job.hpp"
#include "harness/catch.hpp"
#include "harness/run.hpp"
#include "support/files.hpp"

namespace tpusim::driver {
namespace {

using testing::job_from;

ChipDescription chip_from(const std::string& json) { return read_chip(parse_json(json, "chip"), "."); }

Job flash_with(const std::string& tiling) {
  Job job = job_from(R"({"kernel": "flash_attention", "tiling": )" + tiling + "}");
  job.use_example_shape = true;
  return job;
}

TEST_CASE("chips answer to their other names") {
  for (const char* spelling : {"v5e", "V5E", "TPU v5e", "v5litepod", "TPU v5 lite", "tpu5e"}) {
    CHECK(shipped_chip(spelling).figures.name == "v5e");
  }
  CHECK_THROWS_WITH(shipped_chip("v9"), says("no chip is named 'v9'; choose from"));
}

TEST_CASE("every shipped chip is consistent, and gives the basis of every figure") {
  for (const std::string& name : shipped_chip_names()) {
    const ChipDescription& chip = shipped_chip(name);
    CHECK(chip.figures.name == name);
    CHECK_NOTHROW(check_chip(chip.figures));
    for (const ChipFigure& figure : chip_figures()) {
      INFO(name << " " << figure.key);
      CHECK(chip.sources.contains(figure.key));
    }
  }
}

TEST_CASE("a chip derives from another through names and files") {
  const testing::ScratchFolder folder;
  folder.write("chips/wide.json", R"({"base": "v5e", "mxu": {"count": "16"}})");
  folder.write("chips/fast.json", R"({"base": "wide.json", "hbm.bandwidth_gb_per_s": 5000})");
  const ChipDescription chip = read_chip("chips/fast.json", folder.path());
  CHECK(chip.figures.name == "fast");
  CHECK(chip.figures.mxu.count == 16);
  CHECK(chip.figures.mxu.size == shipped_chip("v5e").figures.mxu.size);
  CHECK(modified_figures(chip) == std::vector<std::string>{"mxu.count", "hbm.bandwidth_gb_per_s"});
  CHECK(chip.sources.contains("mxu.size"));
  CHECK_FALSE(chip.sources.contains("mxu.count"));

  CHECK(to_json(read_chip(to_json(chip), ".")) == to_json(chip));
  CHECK(to_chip_file(read_chip(to_chip_file(chip), ".")) == to_chip_file(chip));
  CHECK(to_json(shipped_chip("v5litepod")) == "v5e");
}

TEST_CASE("a wrong chip is refused by key") {
  CHECK_THROWS_WITH(chip_from(R"({"base": "v5e", "mxu": {"cuont": 8}})"), says("did you mean 'mxu.count'?"));
  CHECK_THROWS_WITH(chip_from(R"({"base": "v5e", "hbm.bandwidth": 8})"),
                    says("did you mean 'hbm.bandwidth_gb_per_s'?"));
  for (const std::string key : {"hbm.channels", "tdp_watts", "smem.banks", "sparse_core.count"}) {
    CHECK_THROWS_WITH(chip_from(R"({"base": "v5e", ")" + key + R"(": 8})"),
                      says("does not model a chip's '" + key + "'"));
  }
  CHECK_THROWS_WITH(chip_from(R"({"base": "v5e", "cores": 1.5})"), says("cores is 1.5; give a whole number"));
  CHECK_THROWS_WITH(chip_from(R"({"base": "v5e", "mxu.count": 2, "mxu": {"count": 8}})"), says("given twice"));
  CHECK_THROWS_WITH(chip_from(R"({"clock_ghz": 1})"), says("the chip lacks cores"));
  CHECK_THROWS_WITH(chip_from(R"({"format": 2})"), says("reads format 1"));
  const testing::ScratchFolder folder;
  CHECK_THROWS_WITH(read_chip(folder.write("a.json", R"({"base": "a.json"})"), "."), says("form a loop"));
}

TEST_CASE("a job's paths start at its file, and those of --set at the working directory") {
  const testing::ScratchFolder folder;
  Job job = load_job(folder.write("mes données/job.json",
                                  R"({"kernel": "../my.tile", "inputs": {"q": "q é.npy", "k": "all.npz:keys"}})"));
  apply_assignments(job, {"inputs.v=v.npy"});
  CHECK(job.kernel == folder / "my.tile");
  CHECK(std::get<TensorPath>(job.inputs.at("q")).file == folder / "mes données/q é.npy");
  CHECK(std::get<TensorPath>(job.inputs.at("k")).array == "keys");
  CHECK(std::get<TensorPath>(job.inputs.at("v")).file == std::filesystem::current_path() / "v.npy");
}

TEST_CASE("a job survives being written and read") {
  const Json written = Json::parse(R"({
    "format": 1, "chip": {"base": "v5e", "mxu": {"count": 8}}, "kernel": "paged_attention", "shape": {"batch": 2},
    "params": {"soft_cap": null}, "tiling": {"pages_per_compute_block": 2},
    "inputs": {"a": [[1, 2], [3, 4]], "b": 7, "c": {"min": 1, "max": 9}, "d": true, "e": "/data.npz:x"},
    "seed": 3, "vmem_limit_mib": "max", "expected": {"out": "/out.npy"}, "reference": "matmul", "tolerance": 0.5,
    "sweep": {"seed": [1, 2]}, "tune": true})");
  CHECK(to_json(read_job(written)) == written);
}

TEST_CASE("--set overrides any key") {
  Job job = job_from(R"({"kernel": "matmul", "shape": {"m": 8, "n": 8}})");
  apply_assignments(job, {"chip.mxu.count=8", "chip.name=mine", "shape.m=512.0", "shape.n=null", "params.dtype=Float32",
                          "vmem_limit_mib=max", "sweep.tiling.block_m=[128,256]"});
  CHECK(job.chip.figures.mxu.count == 8);
  CHECK(job.chip.figures.name == "mine");
  CHECK(job.shape == Settings{{"m", int64_t{512}}});
  CHECK(job.params == Settings{{"dtype", "f32"}});
  CHECK(vmem_limit_bytes(job) == int64_t{128} << 20);
  CHECK(job.sweep->dump() == R"({"tiling.block_m":[128,256]})");
  CHECK_THROWS_WITH(apply_assignments(job, {"tilling.block_m=1"}), says("did you mean 'tiling'?"));
}

TEST_CASE("a wrong job is refused by key") {
  const auto with = [](const std::string& keys) { return job_from(R"({"kernel": "matmul", )" + keys + "}"); };
  CHECK_THROWS_WITH(job_from("{}"), says("names no \"kernel\""));
  CHECK_THROWS_WITH(job_from("[]"), says("give an object"));
  CHECK_THROWS_WITH(job_from(R"({"kernel": "flash_atention"})"), says("did you mean 'flash_attention'?"));
  CHECK_THROWS_WITH(with(R"("shapes": {})"), "the job: a job has no key 'shapes'; did you mean 'shape'?");
  CHECK_THROWS_WITH(with(R"("shape": {"m": "big"})"), says("shape.m is \"big\"; give a whole number"));
  CHECK_THROWS_WITH(with(R"("tiling": {"block_m": [1, 2]})"), says("Lists belong under \"sweep\""));
  CHECK_THROWS_WITH(with(R"("inputs": {"a": [[1, 2], [3]]})"), says("inputs.a[1] is [3]; give a list of 2"));
  CHECK_THROWS_WITH(with(R"("inputs": {"a": [1, 3000000000]})"), says("inputs.a[1] is 3000000000"));
  CHECK_THROWS_WITH(with(R"("inputs": {"a": {"min": 2, "max": 1}})"), says("min (2) exceeds its max (1)"));
  CHECK_THROWS_WITH(with(R"("reference": "matmull")"), says("did you mean 'matmul'?"));
  CHECK_THROWS_WITH(with(R"("format": 2, "novelty": 1)"), says("format is 2"));
  CHECK_THROWS_WITH(vmem_limit_bytes(with(R"("vmem_limit_mib": 129)")), says("v5e has 128 MiB"));
}

TEST_CASE("upstream's tiling names stand for ours") {
  const Settings ours = compile_job(flash_with(R"({"block_kv": 1024, "block_kv_compute": 256})")).job.tiling;
  CHECK(compile_job(flash_with(R"({"block_k_major": 1024, "block_k": 256})")).job.tiling == ours);

  Job overridden = flash_with(R"({"block_k_major": 2048, "block_kv_compute": 512})");
  apply_assignments(overridden, {"tiling.block_kv=1024", "tiling.block_k=256"});
  CHECK(compile_job(overridden).job.tiling == ours);
  apply_assignments(overridden, {"tiling.block_kv=null"});
  CHECK(compile_job(overridden).job.tiling.at("block_kv") == compile_job(flash_with("{}")).job.tiling.at("block_kv"));

  CHECK_THROWS_WITH(compile_job(flash_with(R"({"block_k_major": 1024, "block_kv": 512})")),
                    says("block_k_major is another name for block_kv"));
  CHECK_THROWS_WITH(compile_job(flash_with(R"({"block_qq": 128})")), says("did you mean 'block_q'?"));
}

TEST_CASE("an import is found beside the kernel before the library, however it was saved") {
  const testing::ScratchFolder folder;
  std::string source = read_kernel("activation").text;
  const std::string kernel = folder.write("mine.tile", source);
  CHECK(compile_job(example_job(kernel)).source_texts().contains("kernels/parts/product.tile"));

  const std::string part = read_file(TPUSIM_SOURCE_DIR "/kernels/parts/product.tile");
  std::string from_windows = "\xEF\xBB\xBF";
  for (const char letter : part) from_windows += letter == '\n' ? "\r\n" : std::string(1, letter);
  const std::string beside = folder.write("parts/product.tile", from_windows);
  CHECK(compile_job(example_job(kernel)).source_texts().at(beside) == part);
}

}  // namespace
}  // namespace tpusim::driver
