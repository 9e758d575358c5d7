// Whole models: cutting them over a slice, and the time and memory of a step.
#include <nlohmann/json.hpp>

#include "harness/catch.hpp"
#include "harness/run.hpp"
#include "studies/small_model.hpp"
#include "studies/transformer/step/step.hpp"
#include "support/error.hpp"

namespace tpusim::transformer {
namespace {

using testing::run_job;
using testing::timing_only;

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
  CHECK(sum_of(fsdp, "count", "name", "mlp up weights") == 8);
  CHECK(sum_of(fsdp, "bytes", "name", "mlp up gradients") == 2 * 2 * 512 * 1024);
  CHECK(sum_of(fsdp, "exposed_ms", "name", "mlp up weights") == 0);
  CHECK(sum_of(fsdp, "exposed_ms", "name", "mlp up gradients") == 0);
  CHECK(sum_of(fsdp, "hidden_ms", "name", "embedding weights") == 0);

  // Slow links are idle only from a block's last gather to its first gradient, or its end.
  const Json slow = report_with({"chip.ici.link_gb_per_s=0.5"});
  const double idle = slow["step_ms"].get<double>() - sum_of(slow["collectives"], "ms");
  CHECK(idle > sum_of(slow["kernels"], "ms", "pass", "update"));
  CHECK(idle < slow["compute_ms"].get<double>() / 2);

  CHECK(figure("/hidden_ms", {"sharding=tensor", "mode=prefill"}) == 0);
  const Json tensor = report_with({"sharding=tensor"})["collectives"];
  CHECK(sum_of(tensor, "exposed_ms", "collective", "all_gather") > 0);
  CHECK(sum_of(tensor, "hidden_ms", "collective", "reduce_scatter") > 0);
  CHECK(report_with({"sharding=data", "mode=decode"})["collectives"].empty());
}

TEST_CASE("in decode, products fetch their weights during a collective, which saves no more than their wait") {
  const Changes decode{"sharding=tensor", "mode=decode", "model.hidden_size=2048", "model.intermediate_size=8192"};
  const Json near = report_with(decode);
  const Json far = report_with(decode + Changes{"chip.ici.hop_us=500"});
  CHECK(near["hidden_ms"] > near["exposed_ms"]);
  CHECK(far["hidden_ms"] >= near["hidden_ms"]);
  CHECK(far["hidden_ms"] < sum_of(far["kernels"], "ms", "kernel", "matmul"));
}

TEST_CASE("products that are cut into launches do all of their work") {
  const ModelJob job = job_of({"model=mixtral_8x7b", "slice=v5p-256", "batch=1024", "seq_len=4096"});
  double terms = 0;
  int64_t most_launches = 0;
  for (const Block& block : step_of(job, layouts_of(job).front())) {
    for (const Operation& operation : block.operations) {
      const auto* call = std::get_if<KernelCall>(&operation.work);
      if (call == nullptr || !call->shape.contains("m") || operation.pass == "recompute") continue;
      const auto size = [&](const char* name) { return std::get<int64_t>(call->shape.at(name)); };
      terms += times(block.repeats, call->launches, size("m"), size("k"), size("n"));
      most_launches = std::max(most_launches, call->launches);
    }
  }
  constexpr double layer = 4096.0 * (6144 + 4096 + 8 + (2 * 3 * 14336));
  CHECK(terms == 3 * 8 * 4096 * ((32 * layer) + (4096.0 * 32000)));
  CHECK(most_launches > 1);
}

TEST_CASE("memory follows the sharding, the optimizer and the cache") {
  const auto parameters = static_cast<double>(count_parameters(job_of({})).all);
  CHECK(figure("/hbm/parameters_bytes", {"sharding=data"}) == 4 * parameters);
  CHECK(figure("/hbm/gradients_bytes", {"sharding=data"}) == 4 * parameters);
  CHECK(figure("/hbm/optimizer_bytes", {"sharding=data"}) == 8 * parameters);
  CHECK(figure("/hbm/optimizer_bytes", {"sharding=data", "master_dtype=bf16"}) == 4 * parameters);
  CHECK(figure("/hbm/optimizer_bytes") == 2 * parameters);
  CHECK(figure("/hbm/optimizer_bytes", {"optimizer=adafactor"}) < parameters / 100);
  CHECK(figure("/hbm/parameters_bytes", {"model.vocab_size=128", "batch=4", "seq_len=8"}) ==
        times(count_parameters(job_of({"model.vocab_size=128"})).all) + (2 * layer_weights));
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
  check_refused({"model.model_type=mamba"}, "the architecture 'mamba' is not supported");
  check_refused({"model.hidden_size=null"}, "model.hidden_size is missing");
  check_refused({"model.hidden_sise=256"}, "did you mean 'hidden_size'?");
  check_refused({"model.num_key_value_heads=3"}, "must be a multiple of num_key_value_heads (3)");
  check_refused({"model.hidden_act=mish"}, "model.hidden_act is 'mish'");
  check_refused({"model=llama3_8"}, "did you mean 'llama3_8b'?");
  check_refused({"model=gpt2_2b", "seq_len=2048"}, "has learned only 1024 positions");
  check_refused({"slice=v4-12"}, "there is no slice named 'v4-12'; give one of v4-8, v4-16");
  check_refused({"slice=v4"}, "such as v4-8");
  check_refused({"slice=v9-8"}, "the slice 'v9-8'");
  check_refused({"batch=6"}, "the batch of 6 does not divide over the 4 chips of the data axis; 8 does");
  check_refused({"batch=0"}, "batch is 0");
  check_refused({"mesh=[2, 4]"}, "the mesh [2, 4] has 8 chips, but v5e-4 has 4");
  check_refused({"mesh=[2, 2]"}, "fsdp sharding does not use");
  check_refused({"sharding=tensor", "slice=v5e-8"}, "the model's 4 heads do not divide over the 8 chips");
  check_refused({"sharding=auto", "slice=v5e-8", "batch=1"}, "no mesh divides");
  check_refused({"sharding=auto", "slice=v5e-8", "batch=1"}, "on [1, 8], the model's 4 heads do not divide");
  check_refused({"model=llama2_70b", "slice=v5e-1", "mode=decode", "batch=1"},
                "This does:\n  --set slice=v5e-16 --set sharding=auto");
  check_refused({"mode=trian"}, "did you mean 'train'?");
  check_refused({"chip=v4"}, R"("slice" chooses the chip)");
  check_refused({"tiling.matmul.block_k=100"}, "tiling.matmul: ");
  check_refused({"batch=16777216", "seq_len=16777216", "attention=naive"}, "No slice of v5e holds it");
}

}  // namespace tpusim::transformer
