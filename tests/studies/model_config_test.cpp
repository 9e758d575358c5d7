// Reading a config.json: its family, its defaults, its number types, and what is not modelled.
#include "studies/small_model.hpp"
#include "studies/transformer/config/caveats.hpp"
#include "studies/transformer/config/config.hpp"
#include "support/text.hpp"

namespace tpusim::transformer {
namespace {

// "3 12w128 58e": each kind's layers, its window, and whether it has experts.
std::string kinds_of(const Changes& changes) {
  std::vector<std::string> words;
  for (const LayerKind& kind : job_of(changes).model.kinds) {
    words.push_back(fmt::format("{}{}{}", kind.count, kind.window ? fmt::format("w{}", *kind.window) : "",
                                kind.has_experts ? "e" : ""));
  }
  return join(words, " ");
}

std::string caveats_with(const Changes& changes) {
  const ModelJob job = job_of(changes);
  return join(caveats_of(*job.config, job.trains()), "\n");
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
      {"llama3_70b", 70'553'706'496},
      {"qwen3_8b", 8'190'735'360},
      {"gemma3_27b", 27'009'346'304},
      {R"({"model_type": "gemma2"})", 2'614'341'888},
      {R"({"model_type": "phi3"})", 3'821'079'552},
      {R"({"model_type": "mistral", "hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32,
           "num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 32000})",
       7'241'732'096},
      {R"({"model_type": "qwen2", "hidden_size": 896, "intermediate_size": 4864, "num_hidden_layers": 24,
           "num_attention_heads": 14, "num_key_value_heads": 2, "vocab_size": 151936, "tie_word_embeddings": true})",
       494'032'768},
  }));
  INFO(model);
  CHECK(count_parameters(job_of({"model=" + model})).all == count);
}

TEST_CASE("a token passes only the experts that it chooses") {
  const auto [model, all, active] = GENERATE(table<std::string, int64_t, int64_t>({
      {"mixtral_8x7b", 46'702'792'704, 12'879'925'248},
      {"gpt_oss_20b", 20'914'757'184, 4'187'440'704},
      {"deepseek_v3", 671'026'404'352, 37'552'282'624},
      {R"({"model_type": "qwen3_moe", "num_hidden_layers": 48, "head_dim": 128})", 30'532'122'624, 3'353'032'704},
  }));
  INFO(model);
  const ParameterCounts counts = count_parameters(job_of({"model=" + model}));
  CHECK(counts.all == all);
  CHECK(counts.active == active);
}

TEST_CASE("every family reads from its defaults alone") {
  for (const std::string& type : family_names()) CHECK(read_architecture({{"model_type", type}}).type == type);
}

TEST_CASE("a config without its model_type is refused for that, and can be given one") {
  const Json config{{"n_embd", 256}, {"n_head", 2}, {"n_layer", 2}, {"vocab_size", 1024}};
  ModelFile file = read_model_file(config, ".");
  CHECK_THROWS_WITH(read_model_job(file), says("model.model_type is missing; the supported ones are"));
  apply_assignments(file, {"model.model_type=gpt2"});
  CHECK(read_model_job(file).model.q_heads == 2);
}

TEST_CASE("an absent key takes the family's default, and a null one does not") {
  const auto kv_heads = [](const char* config) { return read_architecture(Json::parse(config)).kv_heads; };
  CHECK(kv_heads(R"({"model_type": "llama", "num_attention_heads": 64})") == 64);
  CHECK(kv_heads(R"({"model_type": "mistral", "num_attention_heads": 64})") == 8);
  CHECK(kv_heads(R"({"model_type": "qwen2", "num_attention_heads": 64})") == 32);
  CHECK(kv_heads(R"({"model_type": "qwen2", "num_attention_heads": 64, "num_key_value_heads": null})") == 64);
  CHECK_THROWS_WITH(kv_heads(R"({"model_type": "qwen2", "num_attention_heads": 16})"), says("the family's default"));
}

TEST_CASE("each family has its own rule for which layers slide, and which have experts") {
  CHECK(kinds_of({"model.model_type=mistral"}) == "4w4096");
  CHECK(kinds_of({"model.model_type=mistral", "model.sliding_window=null"}) == "4");
  const Changes qwen{"model.model_type=qwen2", "model.sliding_window=128", "model.max_window_layers=1"};
  CHECK(kinds_of(qwen) == "4");
  CHECK(kinds_of(qwen + Changes{"model.use_sliding_window=true"}) == "1 3w128");
  CHECK(kinds_of({"model=gemma3_27b"}) == "10 52w1024");
  CHECK(kinds_of({"model=gemma3_27b", "model.num_hidden_layers=6", "model.text_config.sliding_window=64"}) == "1 5w64");
  CHECK(kinds_of({"model=gpt_oss_20b", "model.num_hidden_layers=3"}) == "1e 2w128e");
  CHECK(kinds_of({"model=gpt_oss_20b", "model.num_hidden_layers=1", R"(model.layer_types=["full_attention"])"}) ==
        "1e");
  CHECK(kinds_of({"model=deepseek_v3"}) == "3 58e");
  CHECK(kinds_of({"model.model_type=qwen3_moe", "model.decoder_sparse_step=2", "model.mlp_only_layers=[1]"}) == "3 1e");
  CHECK(kinds_of({R"(model={"model_type": "llava", "text_config": {"model_type": "mistral"}})"}) == "32w4096");
}

TEST_CASE("a key that changes the work and is not modelled is named, even if the step does not fit") {
  CHECK(caveats_with({"model.num_experts=null", "model.partial_rotary_factor=1.0"}).empty());
  CHECK_THAT(caveats_with({"model.num_local_experts=8"}), says("model.num_local_experts is not modelled"));
  CHECK_THAT(caveats_with({R"(model.layer_types=["sliding_attention"])"}), says("model.layer_types"));
  CHECK_THAT(caveats_with({"model.quantization_config.quant_method=aqlm"}), says("model.quantization_config"));
  CHECK_THAT(caveats_with({"model.attention_dropout=0.1"}), says("dropout"));
  CHECK(caveats_with({"model.attention_dropout=0.1", "mode=decode"}).empty());
  CHECK_THAT(caveats_with({R"(model={"model_type": "llama"})"}), says("model.hidden_size is absent, so it is 4096"));
  check_refused({"model=deepseek_v3", "model.num_nextn_predict_layers=1"}, "model.num_nextn_predict_layers is not");

  const Json report = report_with({"mode=decode", "model.vision_config.hidden_size=64"});
  CHECK(report["warnings"].size() == 1);
  CHECK(to_json(report_of(read_model_job(read_model_file(report)))) == report);
}

TEST_CASE("the types follow the config's quantization, unless the model file chooses") {
  const auto types = [](const std::string& stated, const Changes& changes = {}) {
    const Quantization found = job_of(Changes{"model.quantization_config=" + stated} + changes).types;
    return fmt::format("{} {:.3f} {} {}", type_name(found.weights.dtype), found.weights.bytes(1024, 1024) / (1 << 17),
                       type_name(found.activations), type_name(found.cache));
  };
  const std::string fp8 = R"({"quant_method": "fp8", "weight_block_size": [128, 128]})";
  CHECK(types(fp8) == "fp8 8.002 fp8 bf16");
  CHECK(types(fp8, {"slice=v4-8"}) == "fp8 8.002 bf16 bf16");
  CHECK(types(fp8, {"weight_dtype=bfloat16", "kv_dtype=INT8"}) == "bf16 16.000 bf16 int8");
  CHECK(types(R"({"quant_method": "mxfp4"})") == "fp4 4.250 bf16 bf16");
  CHECK(types(R"({"quant_method": "gptq", "bits": 4, "group_size": 128})") == "int4 4.125 bf16 bf16");
  CHECK(types(R"({"quant_method": "compressed-tensors", "config_groups": {"group_0": {
                  "weights": {"num_bits": 8, "type": "int"}, "input_activations": {"num_bits": 8, "type": "int"}}}})") ==
        "int8 8.016 int8 bf16");
}

TEST_CASE("experts, types and activations that cannot work are refused with what would") {
  const Changes mixtral{"model.model_type=mixtral"};
  check_refused(mixtral + Changes{"expert_parallel=3"},
                "the 8 experts and the 4 chips of the data axis; give one of 1, 2, 4");
  check_refused(mixtral + Changes{"expert_parallel=2", "mode=decode"}, "the 1 chips of the model axis");
  check_refused(mixtral + Changes{"model.num_experts_per_tok=9"}, "has only 8 experts to choose from");
  check_refused(mixtral + Changes{"model.intermediate_size=1022", "sharding=tensor"}, "an expert's 1022 columns");
  check_refused({"expert_parallel=2"}, "the model has no experts");
  check_refused({"model=deepseek_v3", "model.n_group=7"}, "do not divide into model.n_group (7)");
  check_refused({"model=gpt_oss_20b", R"(model.layer_types=["full_attention"])"},
                "lists 1 layers, but the model has 24");
  check_refused({"slice=v7x-8", "weight_dtype=int8", "activation_dtype=int8"},
                "v7x cannot multiply int8 activations by int8 weights; give activation_dtype bf16, which goes with any "
                "weights, or fp8 for both");
  check_refused({"activation_dtype=int8"}, "int8 activations by bf16 weights");
  check_refused({"kv_dtype=int4"}, "kv_dtype is 'int4'; give one of bf16, int8, fp8");
  check_refused({"remat.keep=qkv,context"}, "names the activation 'context'; give any of input, qkv, attention");
  check_refused({"remat.keep=qkv", "remat.offload=qkv"}, "both keeps and offloads 'qkv'");
  check_refused({"remat=some"}, "save_qkv_proj");
  check_refused({"chip_hour_price.v6e=2"}, "has no price for v5e");
  check_refused({"max_step_ms=0"}, "give a positive number");
}

}  // namespace tpusim::transformer
