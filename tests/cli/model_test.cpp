// The model command, and sweeps of model files.
#include <nlohmann/json.hpp>
#include <sstream>

#include "harness/catch.hpp"
#include "harness/shell.hpp"
#include "studies/transformer/model_job.hpp"

namespace tpusim::testing {
namespace {

constexpr const char* config =
    R"({"model_type": "gpt2", "n_embd": 512, "n_head": 4, "n_layer": 2, "n_positions": 512, "vocab_size": 1000})";

TEST_CASE("every shipped model runs by name") {
  const std::string name = GENERATE(from_range(transformer::shipped_model_names()));
  const Finished finished = shell("tpusim model " + name);
  INFO(name << finished.err);
  CHECK(finished.status == 0);
  CHECK_THAT(finished.out, says("% MFU") && says("Collectives") && says("HBM on each chip"));
}

TEST_CASE("a config is found beside its model file, in its folder, or alone") {
  const ScratchFolder folder;
  std::filesystem::create_directories(folder / "work/net");
  folder.write("work/net/config.json", config);
  folder.write("work/step.json", R"({"model": "net/config.json"})");
  const Finished beside = shell(folder, "tpusim model work/step.json --json --html step.html");
  REQUIRE(beside.status == 0);
  CHECK(Json::parse(beside.out)["model"]["layers"] == 2);
  CHECK_THAT(read_file(folder / "step.html"), says("<html"));
  CHECK(shell(folder, "tpusim model work/net --json").out == beside.out);
  CHECK(shell(folder, "tpusim model - --json <work/net/config.json").out == beside.out);
  CHECK_THAT(shell(folder, "tpusim model work/net --launches").out, says("qkv projection, weight"));
  CHECK_THAT(shell(folder, "tpusim run work/step.json").err, says("give it to `tpusim model`"));
}

TEST_CASE("the links work whether a collective or a kernel runs first") {
  const ScratchFolder folder;
  folder.write("config.json", config);
  const std::string sharding = GENERATE("fsdp", "data");
  const Finished finished = shell(folder, "tpusim model config.json --json --set sharding=" + sharding);
  CHECK(finished.err.empty());
  CHECK(Json::parse(finished.out)["exposed_ms"] > 0);
}

TEST_CASE("an overflow exits with 3, and each way out that it names works") {
  const ScratchFolder folder;
  folder.write("config.json", config);
  const std::string command =
      "tpusim model config.json --set batch=256 --set sharding=data --set remat=false --set attention=naive "
      "--set chip.hbm.capacity_gib=0.75 ";
  const Finished overflow = shell(folder, command);
  CHECK(overflow.status == 3);
  CHECK_THAT(overflow.err,
             says("activations") && says("optimizer") && says("--set batch=") && says("--set slice=v5e-16"));
  std::istringstream lines(overflow.err);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("  --set")) continue;
    INFO(line);
    CHECK(shell(folder, command + line).status == 0);
    const size_t batch = line.find("batch=");
    if (batch == std::string::npos) continue;
    CHECK(shell(folder, command + "--set batch=" + std::to_string(std::stoi(line.substr(batch + 6)) + 8)).status == 3);
  }
}

TEST_CASE("a model file sweeps like a job") {
  const ScratchFolder folder;
  folder.write("config.json", config);
  folder.write("study.json", R"({"model": "config.json", "slice": "v5e-4",
                                 "sweep": {"batch": [2, 8, 1048576], "sharding": ["fsdp", "2d"]}})");
  const Finished finished = shell(folder, "tpusim sweep study.json --json --csv study.csv");
  REQUIRE(finished.status == 0);
  const Json sweep = Json::parse(finished.out);
  std::vector<std::string> statuses;
  for (const Json& point : sweep["points"]) statuses.push_back(point["status"]);
  CHECK(statuses == std::vector<std::string>{"invalid", "ok", "ok", "ok", "does_not_fit", "does_not_fit"});
  CHECK(sweep["groups"].size() == 3);
  for (const int point : {1, 2, 3}) CHECK(sweep["best"]["report"]["mfu"] >= sweep["points"][point]["report"]["mfu"]);
  CHECK(sweep["points"][3]["report"] ==
        Json::parse(shell(folder, "tpusim model study.json --json --set batch=8 --set sharding=2d").out));
  CHECK_THAT(read_file(folder / "study.csv"), says("batch,sharding,status,step_ms,hbm_bytes_per_chip,mfu"));

  CHECK_THAT(shell(folder, "tpusim sweep config.json").err, says(R"(it has no "sweep")"));
  CHECK_THAT(shell(folder, "tpusim sweep study.json --set 'sweep.bacth=[1]'").err, says("did you mean 'batch'?"));
}

TEST_CASE("with a price, a sweep's best is the cheapest point that is fast enough") {
  const ScratchFolder folder;
  folder.write("config.json", config);
  folder.write("study.json", R"({"model": "config.json", "mode": "decode", "sharding": "tensor",
      "chip_hour_price": {"v5e": 100, "v6e": 1}, "sweep": {"slice": ["v5e-1", "v6e-1"], "batch": [8, 64, 512]}})");
  const auto sweep_with = [&](const std::string& flags) {
    return Json::parse(shell(folder, "tpusim sweep study.json --json " + flags).out);
  };
  // So small a model is bound by latencies, which are shorter on v5e.
  const Json unlimited = sweep_with("");
  CHECK(unlimited["ranked_by"] == "price_per_million_tokens");
  CHECK(unlimited["best"]["values"] == Json{{"slice", "v6e-1"}, {"batch", 512}});
  const Json& middle = unlimited["points"][4]["report"];
  CHECK(middle["price_per_million_tokens"].get<double>() == Approx(middle["step_ms"].get<double>() / 3.6e6 / 64 * 1e6));

  const std::string limit = "--set max_step_ms=" + middle["step_ms"].dump();
  CHECK(sweep_with(limit)["best"]["values"] == Json{{"slice", "v6e-1"}, {"batch", 64}});
  CHECK(sweep_with(limit + " --set chip_hour_price=null")["best"]["values"]["slice"] == "v5e-1");
  const Finished hopeless = shell(folder, "tpusim sweep study.json --set max_step_ms=0.001");
  CHECK_THAT(hopeless.out,
             says("at slice=v5e-1 batch=8") && says("No point is within max_step_ms") && says("too slow"));
}

TEST_CASE("a model file can name its own kernel in place of the library's") {
  const ScratchFolder folder;
  std::filesystem::create_directories(folder / "work");
  folder.write("work/config.json", config);
  folder.write("work/step.json", R"({"model": "config.json", "mode": "decode", "slice": "v5e-1", "batch": 8,
                                     "kernels": {"add": "mine.tile"}, "sweep": {"batch": [8]}})");
  const auto write_kernel = [&](const std::string& second, const std::string& sum) {
    folder.write("work/mine.tile",
                 fmt::format("kernel mine(a: bf16[rows, cols], {0}: bf16[rows, cols]) -> (out: bf16[rows, cols]):\n"
                             "    grid i: 1\n    block a[rows, cols] at (0, 0)\n"
                             "    block {0}[rows, cols] at (0, 0)\n    block out[rows, cols] at (0, 0)\n"
                             "    out[...] = {1}\n",
                             second, sum));
  };
  const auto swept_time = [&] {
    return Json::parse(
        shell(folder, "tpusim sweep work/step.json --json --out results").out)["best"]["report"]["step_ms"];
  };
  write_kernel("b", "a[...] + b[...]");
  CHECK_THAT(shell(folder, "tpusim model work/step.json").out, says("mine.tile"));
  const Json before = swept_time();
  write_kernel("b", "bf16(log(exp(f32(a[...])) * exp(f32(b[...]))))");
  CHECK(swept_time() > before);

  write_kernel("other", "a[...] + other[...]");
  CHECK_THAT(shell(folder, "tpusim model work/step.json").err, says("kernels.add: ") && says("b: bf16[8, 512]"));
  CHECK_THAT(shell(folder, "tpusim model work/step.json --set kernels.add=null --set kernels.adam=work/mine.tile").err,
             says("kernels.adam has no effect"));
}

}  // namespace
}  // namespace tpusim::testing
