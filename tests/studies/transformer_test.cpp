// Whole models: reading them, cutting them over a slice, and the time and memory of a step.
#include <nlohmann/json.hpp>

#include "harness/catch.hpp"
#include "harness/run.hpp"
#include "studies/transformer/report_json.hpp"
#include "support/error.hpp"

namespace tpusim::transformer {
namespace {

using testing::run_job;
using testing::timing_only;
using Changes = std::vector<std::string>;

constexpr const char* small = R"({
  "model": {"model_type": "llama", "hidden_size": 512, "intermediate_size": 1024, "num_hidden_layers": 4,
            "num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 2048},
  "slice": "v5e-4", "batch": 8, "seq_len": 256, "sharding": "fsdp"})";
constexpr int64_t layer_weights = (512 * 1024) + (512 * 512) + (3 * 512 * 1024);
constexpr int64_t tokens = int64_t{8} * 256;

ModelJob job_of(const Changes& changes) {
  ModelFile file = read_model_file(Json::parse(small), TPUSIM_SOURCE_DIR);
  apply_assignments(file, changes);
  return read_model_job(file);
}

Json report_with(const Changes& changes = {}) { return to_json(report_of(job_of(changes))); }
double figure(const char* pointer, const Changes& changes = {}) {
  return report_with(changes).at(Json::json_pointer(pointer));
}

// Of a field, over the entries whose `key` has that value; over all if there is no key.
double sum_of(const Json& entries, const char* field, const char* key = nullptr, const std::string& value = "") {
  double sum = 0;
  for (const Json& entry : entries) sum += key == nullptr || entry.at(key) == value ? entry.at(field).get<double>() : 0;
  return sum;
}

std::string shape_of(const std::vector<sim::Axis>& axes) {
  std::string text;
  for (const sim::Axis& axis : axes) text += std::to_string(axis.length) + (axis.wraps ? "o " : " ");
  return text;
}

TEST_CASE("timing a model's kernels shows its progress, and the report its caveats") {
  PhaseState kernels;
  const Json report = to_json(report_of(job_of({"chip.ici.hop_us=7"}), [&](const PhaseState& phase) {
    if (phase.activity == "Timing the kernels") kernels = phase;
  }));
  CHECK(kernels.total > 5);
  CHECK(kernels.done == kernels.total);
  CHECK_FALSE(kernels.quicker_way.empty());
  CHECK(report["kind"] == "model");
  CHECK(report["notes"][0]["kind"] == "accuracy");
  CHECK_THAT(report["notes"][1]["text"].get<std::string>(), says("ici.hop_us is 7"));
}

}  // namespace

TEST_CASE("published configs give their published parameter counts") {
  // The two samples are the files of openai-community/gpt2 and HuggingFaceTB/SmolLM2-135M-Instruct, unchanged.
  const auto [model, count] = GENERATE(table<std::string, int64_t>({
      {TPUSIM_SOURCE_DIR "/tests/studies/samples/gpt2_config.json", 124'439'808},
      {TPUSIM_SOURCE_DIR "/tests/studies/samples/smollm2_config.json", 134'515'008},
      {"llama2_7b", 6'738'415'616},
      {"llama2_70b", 68'976'648'192},
      {"llama3_8b", 8'030'261'248},
      {R"({"model_type": "mistral", "hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32,
           "num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 32000})",
       7'241'732'096},
      {R"({"model_type": "qwen2", "hidden_size": 896, "intermediate_size": 4864, "num_hidden_layers": 24,
           "num_attention_heads": 14, "num_key_value_heads": 2, "vocab_size": 151936, "tie_word_embeddings": true})",
       494'032'768},
  }));
  INFO(model);
  CHECK(parameter_count(job_of({"model=" + model})) == count);
}

TEST_CASE("each family has its own rule for the sliding window") {
  const auto window = [](const Changes& changes) { return job_of(changes).model.sliding_window.value_or(0); };
  CHECK(window({"model.model_type=mistral"}) == 4096);
  CHECK(window({"model.model_type=mistral", "model.sliding_window=null"}) == 0);
  CHECK(window({"model.model_type=qwen2", "model.sliding_window=128", "model.max_window_layers=0"}) == 0);
  CHECK(window({"model.model_type=qwen2", "model.sliding_window=128", "model.max_window_layers=0",
                "model.use_sliding_window=true"}) == 128);
}

TEST_CASE("slices have Cloud TPU's sizes and shapes") {
  const auto [name, chips, shape] = GENERATE(table<std::string, int64_t, std::string>({
      {"v4-8", 4, "1 2 2 "},
      {"v4-64", 32, "2 4 4 "},
      {"v4-256", 128, "4o 4o 8o "},
      {"v5p-384", 192, "4o 4o 12o "},
      {"v5e-1", 1, "1 1 "},
      {"v5litepod-8", 8, "2 4 "},
      {"v6e-128", 128, "8 16o "},
      {"v3-8", 8, "2 2 2 "},
      {"tpu7x-128", 128, "4o 4o 4o 2 "},
  }));
  const ModelJob job = job_of({"slice=" + name});
  CHECK(job.slice.chips() == chips);
  CHECK(shape_of(topology_of(job.slice, job.chip.figures)) == shape);
}

TEST_CASE("a mesh that cuts an axis loses the ring on one side and bandwidth on the other") {
  const std::vector<Placement> placements = placements_of({{16, true, 40, 1000}}, 4);
  REQUIRE(placements.size() == 1);
  CHECK(shape_of(placements[0].model) == "4 ");
  CHECK(shape_of(placements[0].data) == "4o ");
  CHECK(placements[0].data[0].bytes_per_ns == 10);
  CHECK(placements[0].shares_links);
}

TEST_CASE("the breakdown adds up, and the report's job gives the same report") {
  const std::string mode = GENERATE("train", "prefill", "decode");
  const std::string sharding = GENERATE("data", "fsdp", "tensor", "2d");
  const std::string attention = GENERATE("flash", "naive");
  CAPTURE(mode, sharding, attention);
  const Json report =
      report_with({"mode=" + mode, "sharding=" + sharding, "attention=" + attention, "chip.ici.hop_us=2"});
  CHECK(sum_of(report["kernels"], "ms") + sum_of(report["collectives"], "exposed_ms") ==
        Approx(report["step_ms"].get<double>()));
  CHECK(sum_of(report["collectives"], "ms") ==
        Approx(report["exposed_ms"].get<double>() + report["hidden_ms"].get<double>()));
  CHECK((report["mfu"] > 0 && report["mfu"] < 1));
  CHECK(to_json(report_of(read_model_job(read_model_file(report)))) == report);
}

TEST_CASE("each kernel's time is that of the job in its entry") {
  const Json report = report_with({"model=gpt2_2b", "model.n_embd=768", "optimizer=adafactor", "sharding=2d"});
  for (const Json& entry : report["kernels"]) {
    INFO(entry.dump());
    const Json ran = run_job(driver::read_job(entry["job"]), timing_only).report();
    double microseconds = entry["stages"].empty() ? ran["time_us"].get<double>() : 0;
    for (const Json& stage : entry["stages"]) microseconds += sum_of(ran["stages"], "time_us", "name", stage);
    CHECK(entry["each_us"].get<double>() == Approx(microseconds).epsilon(1e-3));
  }
}

TEST_CASE("the chips' products add up to six FLOPs for each weight and token, and MFU counts no more") {
  const std::string sharding = GENERATE("fsdp", "2d");
  const Json report = report_with({"sharding=" + sharding});
  double flops = 0;
  for (const Json& entry : report["kernels"]) {
    const Json& shape = entry["job"]["shape"];
    if (!shape.contains("m") || entry["pass"] == "recompute") continue;
    flops += 2 * entry["count"].get<double>() * shape["m"].get<double>() * shape["k"].get<double>() *
             shape["n"].get<double>();
  }
  constexpr double weight_flops = 6.0 * tokens * ((4 * layer_weights) + (512.0 * 2048));
  constexpr double attention_flops = 12.0 * 4 * 512 * 8 * (256.0 * 257 / 2);
  CHECK(4 * flops == weight_flops);
  CHECK(report["model_flops"].get<double>() == Approx(weight_flops + attention_flops));
  CHECK(report["mfu"].get<double>() ==
        Approx((weight_flops + attention_flops) / (4 * 197e9 * report["step_ms"].get<double>())).epsilon(0.01));
}

TEST_CASE("each layer adds the same time") {
  const auto time = [](int layers) {
    return figure("/step_ms", {"model.num_hidden_layers=" + std::to_string(layers), "sharding=2d"});
  };
  CHECK(time(1002) - time(2) == Approx(1000 * (time(3) - time(2))).epsilon(0.01));
}

TEST_CASE("attention that is cut into launches does all of its work") {
  const Json report = report_with({"mode=prefill", "batch=24", "seq_len=16384", "slice=v5p-8"});
  for (const Json& entry : report["kernels"]) {
    if (entry["name"] != "attention") continue;
    const Json& shape = entry["job"]["shape"];
    CHECK(entry["count"] > 4);
    CHECK(entry["count"].get<int>() * shape["batch"].get<int>() * shape["q_heads"].get<int>() == 4 * 6 * 4);
  }
}

TEST_CASE("collectives hide behind compute only where nothing waits for them") {
  const Changes fast{"batch=64", "chip.ici.link_gb_per_s=1000"};
  const Json fsdp = report_with(fast)["collectives"];
  CHECK(sum_of(fsdp, "count", "name", "layer weights") == 8);
  CHECK(sum_of(fsdp, "bytes", "name", "layer gradients") == 2 * (layer_weights + 1024));
  CHECK(sum_of(fsdp, "exposed_ms", "name", "layer weights") == 0);
  CHECK(sum_of(fsdp, "exposed_ms", "name", "layer gradients") == 0);
  CHECK(sum_of(fsdp, "hidden_ms", "name", "embedding weights") == 0);
  CHECK(sum_of(fsdp, "hidden_ms", "name", "embedding gradients") == 0);

  // With slow links they are never idle, but during the update.
  const Json slow = report_with({"chip.ici.link_gb_per_s=0.5"});
  CHECK(slow["step_ms"].get<double>() ==
        Approx(sum_of(slow["collectives"], "ms") + sum_of(slow["kernels"], "ms", "pass", "update")));

  CHECK(figure("/hidden_ms", {"sharding=tensor", "mode=prefill"}) == 0);
  const Json tensor = report_with({"sharding=tensor"})["collectives"];
  CHECK(sum_of(tensor, "hidden_ms", "collective", "all_gather") == 0);
  CHECK(sum_of(tensor, "hidden_ms", "collective", "reduce_scatter") > 0);
  CHECK(report_with({"sharding=data", "mode=decode"})["collectives"].empty());
}

TEST_CASE("memory follows the sharding, the optimizer and the cache") {
  const auto parameters = static_cast<double>(parameter_count(job_of({})));
  CHECK(figure("/hbm/parameters_bytes", {"sharding=data"}) == 2 * parameters);
  CHECK(figure("/hbm/optimizer_bytes", {"sharding=data"}) == 12 * parameters);
  CHECK(figure("/hbm/optimizer_bytes") == 3 * parameters);
  CHECK(figure("/hbm/optimizer_bytes", {"optimizer=adafactor"}) == Approx(parameters).epsilon(0.01));
  CHECK(figure("/hbm/activations_bytes", {"remat=false"}) > 2 * figure("/hbm/activations_bytes"));
  CHECK(figure("/step_ms", {"remat=false"}) < figure("/step_ms"));

  constexpr double cache = 2.0 * 2 * 4 * tokens * 2 * 128;
  CHECK(figure("/kv_cache_bytes", {"mode=decode"}) == cache);
  CHECK(figure("/kv_cache_bytes", {"mode=decode", "sharding=tensor"}) == 2 * cache);  // four chips, two KV heads
  CHECK(figure("/kv_cache_bytes", {"mode=decode", "model.model_type=mistral", "model.sliding_window=128"}) ==
        cache / 2);
}

TEST_CASE("auto ranks every layout, and takes the fastest that fits") {
  const Json report = report_with({"sharding=auto", "chip.hbm.capacity_gib=0.125"});
  REQUIRE(report["ranking"].size() == 5);
  CHECK(report["ranking"][0]["step_ms"] == report["step_ms"]);
  CHECK(report["ranking"][4]["status"] == "does_not_fit");
  for (const Json& row : report["ranking"]) {
    if (row["status"] != "ok") continue;
    CHECK(row["step_ms"] >= report["step_ms"]);
    CHECK(row["step_ms"] ==
          figure("/step_ms", {"sharding=" + row["sharding"].get<std::string>(), "mesh=" + row["mesh"].dump()}));
  }
}

TEST_CASE("a tiling that is given replaces the search") {
  CHECK(figure("/step_ms", {"tiling.matmul.block_m=8"}) > 1.5 * figure("/step_ms"));
  CHECK(report_with({"tiling.paged_attention.pages_per_compute_block=2"})["warnings"].size() == 1);
}

TEST_CASE("a model that is bad or does not divide is refused by name") {
  const auto refused = [](const Changes& changes, const std::string& message) {
    CHECK_THROWS_WITH(report_with(changes), says(message));
  };
  refused({"model.model_type=mixtral"}, "the architecture 'mixtral' is not supported");
  refused({"model.hidden_size=null"}, "model.hidden_size is missing");
  refused({"model.hidden_sise=256"}, "did you mean 'hidden_size'?");
  refused({"model.num_key_value_heads=3"}, "must be a multiple of num_key_value_heads (3)");
  refused({"model.hidden_act=mish"}, "model.hidden_act is 'mish'");
  refused({"model=llama3_8"}, "did you mean 'llama3_8b'?");
  refused({"model=gpt2_2b", "seq_len=2048"}, "has learned only 1024 positions");
  refused({"slice=v4-12"}, "there is no slice named 'v4-12'; give one of v4-8, v4-16");
  refused({"slice=v4"}, "such as v4-8");
  refused({"slice=v9-8"}, "the slice 'v9-8'");
  refused({"batch=6"}, "the batch of 6 does not divide over the 4 chips of the data axis; 8 does");
  refused({"batch=0"}, "batch is 0");
  refused({"mesh=[2, 4]"}, "the mesh [2, 4] has 8 chips, but v5e-4 has 4");
  refused({"mesh=[2, 2]"}, "fsdp sharding does not use");
  refused({"sharding=tensor", "slice=v5e-8"}, "the model's 4 heads do not divide over the 8 chips");
  refused({"sharding=auto", "slice=v5e-8", "batch=1"}, "no mesh divides");
  refused({"sharding=auto", "slice=v5e-8", "batch=1"}, "on [1, 8], the model's 4 heads do not divide");
  refused({"model=llama2_70b", "slice=v5e-1", "mode=decode", "batch=1"},
          "This does:\n  --set slice=v5e-16 --set sharding=auto");
  refused({"mode=trian"}, "did you mean 'train'?");
  refused({"chip=v4"}, R"("slice" chooses the chip)");
  refused({"tiling.matmul.block_k=100"}, "tiling.matmul: ");
  refused({"batch=16777216", "seq_len=16777216", "attention=naive"}, "No slice of v5e holds it");
}

}  // namespace tpusim::transformer
