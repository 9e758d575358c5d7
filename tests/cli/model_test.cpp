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

}  // namespace
}  // namespace tpusim::testing
