#include "studies/transformer/config/caveats.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "studies/transformer/config/config.hpp"
#include "studies/transformer/config/quantization.hpp"

namespace tpusim::transformer {
namespace {

// A key that changes the work in some family. It is named wherever the config's own family does not read it.
struct WorkKey {
  const char* name;
  const char* instead;  // what the estimate does
  double neutral = 0;   // like null, false and [], this number asks for nothing
  bool in_serving = true;
};

constexpr const char* no_experts = "this family has no experts";
constexpr const char* usual_experts = "the experts are laid out as is usual in this family";
constexpr const char* usual_layers = "the layers attend as is usual in this family";
constexpr const char* usual_biases = "the biases are those usual in this family";
constexpr const char* no_latent = "this family has no latent attention";
constexpr const char* no_dropout = "dropout is left out";

constexpr auto work_keys = std::to_array<WorkKey>({
    {"vision_config", "only the language model is counted"},
    {"audio_config", "only the language model is counted"},
    {"num_nextn_predict_layers", "the layers that predict further tokens are left out"},
    {"num_mtp_layers", "the layers that predict further tokens are left out"},
    {"num_experts", no_experts},
    {"num_local_experts", no_experts},
    {"n_routed_experts", no_experts},
    {"num_experts_per_tok", no_experts},
    {"moe_intermediate_size", usual_experts},
    {"n_shared_experts", usual_experts},
    {"shared_expert_intermediate_size", usual_experts},
    {"first_k_dense_replace", usual_experts},
    {"mlp_only_layers", usual_experts},
    {"decoder_sparse_step", usual_experts, 1},
    {"moe_layer_freq", usual_experts, 1},
    {"layer_types", usual_layers},
    {"sliding_window", usual_layers},
    {"attention_chunk_size", usual_layers},
    {"use_bidirectional_attention", "attention is causal"},
    {"index_topk", "attention reads every key"},
    {"kv_lora_rank", no_latent},
    {"q_lora_rank", no_latent},
    {"attention_bias", usual_biases},
    {"mlp_bias", usual_biases},
    {"use_qk_norm", "the norms are those usual in this family"},
    {"partial_rotary_factor", "whole heads are rotated", 1},
    {"attn_logit_softcapping", "the scores are not capped"},
    {"final_logit_softcapping", "the tanh of each logit is left out"},
    {"attention_dropout", no_dropout, 0, false},
    {"attn_pdrop", no_dropout, 0, false},
    {"embd_pdrop", no_dropout, 0, false},
    {"resid_pdrop", no_dropout, 0, false},
});

bool asks_for_work(const Json& value, const WorkKey& key) {
  if (value.is_number()) return value != key.neutral;
  const auto is_full = [](const Json& entry) { return entry == "full_attention"; };
  return !value.is_null() && value != false && !(value.is_array() && std::all_of(value.begin(), value.end(), is_full));
}

}  // namespace

std::vector<std::string> caveats_of(const Json& keys, bool trains) {
  const Config config(keys);
  std::vector<std::string> caveats;
  for (const char* key :
       {"hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "vocab_size"}) {
    if (!config.is_defaulted(key) || config.find(key) == nullptr || config.flag("omits_sizes")) continue;
    caveats.push_back(
        fmt::format("{} is absent, so it is {}, the default of {}", config.what(key), config.size(key), config.type()));
  }
  const std::vector<std::string> read = config.keys();
  for (const WorkKey& key : work_keys) {
    if (std::ranges::find(read, key.name) != read.end() || !(trains || key.in_serving)) continue;
    if (asks_for_work(keys.value(key.name, Json()), key))
      caveats.push_back(fmt::format("model.{} is not modelled: {}", key.name, key.instead));
  }
  if (!stated_quantization(keys)) {
    caveats.emplace_back(
        "model.quantization_config is not modelled: its method or types are unknown, so only weight_dtype, "
        "activation_dtype and kv_dtype count");
  }
  return caveats;
}

std::vector<std::string> keys_that_count(const Json& config) {
  std::vector<std::string> keys = Config(config).keys();
  keys.emplace_back("quantization_config");
  for (const WorkKey& key : work_keys) {
    if (std::ranges::find(keys, key.name) == keys.end()) keys.emplace_back(key.name);
  }
  return keys;
}

}  // namespace tpusim::transformer
