// What a step does for experts, quantization, saved activations and a chunked loss.
#include <numeric>
#include <set>

#include "studies/small_model.hpp"
#include "studies/transformer/capacity.hpp"
#include "studies/transformer/step/expert_load.hpp"
#include "studies/transformer/step/step.hpp"

namespace tpusim::transformer {
namespace {

using NameSet = std::set<std::string>;

NameSet recomputed_products(const Changes& changes) {
  const ModelJob job = job_of(changes);
  NameSet names;
  for (const Block& block : step_of(job, chunked_layouts(job).front())) {
    for (const Operation& operation : block.operations) {
      const auto* call = std::get_if<KernelCall>(&operation.work);
      if (operation.pass == "recompute" && call != nullptr &&
          (call->shape.contains("m") || call->shape.contains("q_len")))
        names.insert(operation.name);
    }
  }
  return names;
}

Memory memory_with(const Changes& changes) {
  const ModelJob job = job_of(changes);
  return memory_of(job, chunked_layouts(job).front());
}

}  // namespace

TEST_CASE("the backward pass recomputes only what it reads and was not saved") {
  CHECK(recomputed_products({"remat=false"}).empty());
  CHECK(recomputed_products({}) == NameSet{"qkv projection", "attention", "output projection", "mlp up"});
  CHECK(recomputed_products({"remat=save_dot_except_mlp"}) == NameSet{"attention", "mlp up"});
  CHECK(recomputed_products({"remat.keep=attention,mlp_in", "remat.offload=qkv,out"}).empty());
  // Norms read their inputs: Gemma's last one the MLP's result, and Qwen3's the queries before they are rotated.
  CHECK(recomputed_products({"model.model_type=gemma2"}).contains("mlp down"));
  CHECK(recomputed_products({"model.model_type=qwen3", "remat.keep=qkv"}).contains("qkv projection"));
  // The router's gradient reads the experts' results.
  CHECK(recomputed_products({"model.model_type=mixtral"}).contains("experts down"));
  CHECK_FALSE(recomputed_products({"model.model_type=mixtral", "remat.keep=mlp_out"}).contains("experts down"));
}

TEST_CASE("each layer holds what is kept, and sends the host what is offloaded") {
  constexpr int64_t row = 2 * tokens / 4;  // a column's bytes on a chip
  const auto of_each_layer = [](const Changes& changes) {
    return memory_with(changes + Changes{"model.num_hidden_layers=5"}).activations - memory_with(changes).activations;
  };
  CHECK(of_each_layer({}) == row * 512);
  CHECK(of_each_layer({"remat.keep=mlp_out"}) == row * 512);
  CHECK(of_each_layer({"remat.keep=qkv,mlp_in"}) == row * (512 + 1024 + 2048));
  CHECK(of_each_layer({"remat.keep=qkv", "remat.offload=input"}) == row * 1024);
  CHECK(memory_with({"remat.offload=input,qkv"}).on_host == 4 * row * (512 + 1024));

  const Changes offload{"remat.offload=input", "attention=splash"};
  CHECK(figure("/step_ms", offload + Changes{"chip.host.link_gb_per_s=1000"}) ==
        figure("/step_ms", {"attention=splash"}));
  const Json slow = report_with(offload + Changes{"chip.host.link_gb_per_s=0.1"});
  CHECK(sum_of(slow["collectives"], "ms", "axis", "host") == Approx(2 * 4 * row * 512 / 0.1e6));
  CHECK(slow["step_ms"].get<double>() == Approx(2 * 4 * row * 512 / 0.1e6).epsilon(0.05));
}

TEST_CASE("the loss is cut into the fewest chunks that fit, and then computes its logits twice") {
  const Changes wide{"model.vocab_size=65536", "seq_len=2048"};
  const auto with = [&](int64_t chunks) {
    return memory_with(wide + Changes{fmt::format("loss_chunks={}", chunks)}).total();
  };
  CHECK(with(1) - with(4) > 4096 * 65536 * 2);
  const Changes tight =
      wide + Changes{fmt::format("chip.hbm.capacity_gib={}", times(with(4) + 1) / 0x1p30), "chip.hbm.reserved_gib=0"};
  CHECK(chunked_layouts(job_of(wide)).front().loss_chunks == 1);
  CHECK(chunked_layouts(job_of(tight)).front().loss_chunks == 4);
  CHECK(recomputed_products(tight).contains("logits"));
  check_refused(tight + Changes{"loss_chunks=2"}, "--set loss_chunks=null");
  check_refused(tight + Changes{"loss_chunks=4", "chip.hbm.reserved_gib=0.001"}, "usable");
}

TEST_CASE("DeepSeek V3 on v5p-512 fits with 4 sequences on a chip and not with 6, as on the real chips") {
  const Changes run{"model=deepseek_v3", "slice=v5p-512", "seq_len=8192", "attention=splash",
                    "remat.offload=input,out"};
  CHECK_NOTHROW(check_hbm_capacity(job_of(run + Changes{"batch=1024"})));
  CHECK_THROWS_WITH(check_hbm_capacity(job_of(run + Changes{"batch=1536"})), says("95.74 GiB usable"));
}

TEST_CASE("the load of the busiest chip is that of tokens which choose at random") {
  const Experts experts{.count = 256, .chosen = 8};
  CHECK(expert_load(experts, 1, 1).experts == 8);
  CHECK(expert_load(experts, 32, 1).experts == 163);  // 256 x (1 - (31/32)^32)
  CHECK(expert_load(experts, 4096, 1).rows == 8 * 4096);
  // The larger of two halves exceeds their mean by sqrt(2 / pi) deviations, and each token adds a variance of 1.945.
  CHECK(expert_load(experts, 10000, 2).rows == 40'111);
  const std::vector<int32_t> sizes = expert_load(experts, 4099, 1).group_sizes();
  CHECK(std::accumulate(sizes.begin(), sizes.end(), 0) == 8 * 4099);
}

TEST_CASE("expert parallelism sends each token to its experts and back, and gathers no expert") {
  const Changes mixtral{"model.model_type=mixtral", "expert_parallel=4"};
  const Json train = report_with(mixtral);
  CHECK(sum_of(train["collectives"], "count", "collective", "all_to_all") == 4 * 3 * 2);
  CHECK(sum_of(train["collectives"], "bytes", "collective", "all_to_all") == tokens * 2 * 512 * 2 / 4.0);
  CHECK(sum_of(train["collectives"], "count", "name", "experts up weights") == 0);
  CHECK(sum_of(train["kernels"], "count", "kernel", "grouped_weight_gradient") == 4 * 3);
  CHECK(sum_of(train["kernels"], "count", "kernel", "top_k_routing") == 4 * 2);

  const Changes decode = mixtral + Changes{"mode=decode", "sharding=tensor"};
  CHECK(sum_of(report_with(decode)["collectives"], "count", "collective", "all_to_all") == 4 * 2);
  CHECK(memory_with(decode).parameters == memory_with(decode + Changes{"expert_parallel=1"}).parameters);
}

TEST_CASE("latent attention, shared experts and mixed layers add up, and their reports run again") {
  const std::string mode = GENERATE("train", "prefill", "decode");
  const Changes family =
      GENERATE(Changes{"model.model_type=deepseek_v3", "model.n_routed_experts=16", "model.moe_intermediate_size=256",
                       "model.q_lora_rank=128", "expert_parallel=2"},
               Changes{"model.model_type=gpt_oss", "model.num_local_experts=8", "weight_dtype=fp4"});
  CAPTURE(mode, family);
  const Json report =
      report_with(family + Changes{"mode=" + mode, "sharding=2d", "attention=splash", "seq_len=160", "batch=2"});
  CHECK(sum_of(report["collectives"], "ms") ==
        Approx(report["exposed_ms"].get<double>() + report["hidden_ms"].get<double>()));
  CHECK(sum_of(report["kernels"], "count", "kernel", "grouped_matmul") > 0);
  CHECK(to_json(report_of(read_model_job(read_model_file(report)))) == report);
}

TEST_CASE("quantized weights and caches take less room, and less time where HBM is the limit") {
  const Changes decode{"mode=decode", "slice=v5e-1", "model.hidden_size=2048", "model.intermediate_size=8192"};
  const Json bf16 = report_with(decode);
  const Json int8 = report_with(decode + Changes{"weight_dtype=int8", "kv_dtype=int8"});
  constexpr double weights = 4 * 2048.0 * (4096 + 2048 + (3 * 8192));
  constexpr double scales = 4 * 4 * (4096 + 2048 + 16384 + 2048);
  CHECK(bf16["hbm"]["parameters_bytes"].get<double>() - int8["hbm"]["parameters_bytes"].get<double>() ==
        weights - scales);
  CHECK(int8["kv_cache_bytes"] == 4 * tokens * 2 * 2 * (512 + 2));
  CHECK(sum_of(int8["kernels"], "ms", "name", "mlp up") / sum_of(bf16["kernels"], "ms", "name", "mlp up") ==
        Approx(0.5).margin(0.05));
  CHECK(memory_with({"model=deepseek_v3", "mode=decode", "sharding=data"}).cache == 61 * tokens / 4 * 576 * 2);
  // Training holds the master's type, whatever it multiplies.
  CHECK(memory_with({"weight_dtype=int8", "activation_dtype=int8"}).total() == memory_with({}).total());
}

TEST_CASE("each kind of attention runs its own kernels") {
  const auto [changes, kernel] = GENERATE(table<Changes, std::string>({
      {{"attention=fast", "mode=decode"}, "fast_paged_attention"},
      {{"attention=fast", "mode=prefill"}, "fast_flash_attention"},
      {{"attention=splash", "mode=prefill"}, "splash_attention"},
      {{"attention=splash_fused", "remat=false"}, "splash_attention_backward"},
  }));
  const Json kernels = report_with(changes)["kernels"];
  CHECK(sum_of(kernels, "ms", "name", "attention") > 0);
  CHECK(sum_of(kernels, "ms", "kernel", kernel) == sum_of(kernels, "ms", "name", "attention"));
}

TEST_CASE("v7x's MFU says which peak it is of") {
  const Json report = report_with({"slice=v7x-8", "mode=decode"});
  CHECK_THAT(report["notes"][1]["text"].get<std::string>(), says("996 TFLOP/s") && says("published peak"));
}

}  // namespace tpusim::transformer
