#include "studies/transformer/config/architecture.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "studies/transformer/config/config.hpp"
#include "support/error.hpp"

namespace tpusim::transformer {
namespace {

constexpr int64_t largest_head_count = 4096;
constexpr int64_t largest_expert_count = 4096;

std::string read_activation(const Config& config) {
  static const std::map<std::string, std::string> activations{
      {"gelu", "gelu"}, {"gelu_fast", "gelu"}, {"gelu_new", "gelu"}, {"gelu_pytorch_tanh", "gelu"},
      {"relu", "relu"}, {"silu", "silu"},      {"swish", "silu"}};
  const Json* given = config.find("hidden_act");
  const std::string name = given == nullptr ? "silu" : as_text(*given, config.what("hidden_act"));
  if (!activations.contains(name))
    refuse("{} is '{}', which has no kernel; give gelu, relu or silu", config.what("hidden_act"), name);
  return activations.at(name);
}

void read_heads(const Config& config, Architecture& model) {
  model.kv_heads = config.optional_size("num_key_value_heads").value_or(model.q_heads);
  if (model.q_heads % model.kv_heads != 0) {
    refuse("model.num_attention_heads ({}) must be a multiple of num_key_value_heads ({}){}", model.q_heads,
           model.kv_heads,
           config.is_defaulted("num_key_value_heads") ? ", which is absent and so takes the family's default" : "");
  }
  const std::optional<int64_t> head_dim = config.optional_size("head_dim", 1, largest_head_count);
  if (!head_dim && model.width % model.q_heads != 0)
    refuse("the model's {} heads do not divide its width of {}; change either", model.q_heads, model.width);
  model.v_head_dim = model.head_dim = head_dim.value_or(model.width / model.q_heads);
}

void read_latent_heads(const Config& config, Architecture& model) {
  model.latent = {config.optional_size("q_lora_rank"), config.size("kv_lora_rank"),
                  config.size("qk_rope_head_dim", largest_head_count)};
  model.kv_heads = model.q_heads;
  model.head_dim = config.size("qk_nope_head_dim", largest_head_count) + model.latent->rope_dim;
  model.v_head_dim = config.size("v_head_dim", largest_head_count);
}

Experts read_experts(const Config& config, const Architecture& model) {
  Experts experts{.count = config.size("num_experts", largest_expert_count),
                  .chosen = config.size("num_experts_per_tok"),
                  .width = config.optional_size("moe_intermediate_size").value_or(model.mlp_width),
                  .has_bias = config.flag("expert_bias"),
                  .sigmoid_scores = config.flag("sigmoid_router"),
                  .groups = config.optional_size("n_group").value_or(1)};
  experts.shared_width = experts.width * config.optional_size("n_shared_experts", 0, largest_expert_count).value_or(0);
  if (experts.count % experts.groups != 0) {
    refuse("the model's {} experts do not divide into model.n_group ({}) groups; give a divisor, such as 1",
           experts.count, experts.groups);
  }
  experts.kept_groups = config.optional_size("topk_group", 1, experts.groups).value_or(experts.groups);
  const int64_t eligible = experts.count / experts.groups * experts.kept_groups;
  if (experts.chosen > eligible) {
    refuse("{} is {}, but a token has only {} experts to choose from; give at most that",
           config.what("num_experts_per_tok"), experts.chosen, eligible);
  }
  return experts;
}

const Json& list_in(const Config& config, const std::string& key) {
  static const Json none = Json::array();
  const Json* list = config.find(key);
  if (list != nullptr && !list->is_array()) refuse("{} is {}; give a list", config.what(key), excerpt(*list));
  return list == nullptr ? none : *list;
}

// For each layer, whether it sees only a window of keys.
std::vector<bool> sliding_layers(const Config& config, int64_t layers) {
  std::vector<bool> slides;
  if (config.find("layer_types") == nullptr) {
    const int64_t first = config.optional_size("max_window_layers", 0).value_or(0);
    const int64_t full_every = config.optional_size("sliding_window_pattern").value_or(layers + 1);
    for (int64_t layer = 0; layer < layers; ++layer) slides.push_back(layer >= first && (layer + 1) % full_every != 0);
    return slides;
  }
  for (const Json& entry : list_in(config, "layer_types")) {
    const std::string type = as_text(entry, "model.layer_types");
    if (type != "full_attention" && type != "sliding_attention")
      refuse("model.layer_types has '{}', which has no kernel; give full_attention or sliding_attention", type);
    slides.push_back(type == "sliding_attention");
  }
  if (std::ssize(slides) != layers) {
    refuse(
        "model.layer_types lists {} layers, but the model has {}; list each, or set it to null for the usual pattern",
        slides.size(), layers);
  }
  return slides;
}

std::vector<LayerKind> read_kinds(const Config& config, int64_t layers) {
  std::optional<int64_t> window;
  if (!config.has("use_sliding_window") || config.flag("use_sliding_window"))
    window = config.optional_size("sliding_window");
  const std::vector<bool> slides = sliding_layers(config, layers);

  const int64_t first_sparse =
      config.has("num_experts") ? config.optional_size("first_k_dense_replace", 0).value_or(0) : layers;
  const int64_t sparse_every = config.optional_size("decoder_sparse_step").value_or(1);
  std::set<int64_t> dense;
  for (const Json& layer : list_in(config, "mlp_only_layers")) dense.insert(as_integer(layer, "model.mlp_only_layers"));

  std::vector<LayerKind> kinds{{std::nullopt, false}, {window, false}, {std::nullopt, true}, {window, true}};
  for (int64_t layer = 0; layer < layers; ++layer) {
    const bool is_sparse = layer >= first_sparse && (layer + 1) % sparse_every == 0 && !dense.contains(layer);
    ++kinds[(is_sparse ? 2 : 0) + (window && slides[layer] ? 1 : 0)].count;
  }
  std::erase_if(kinds, [](const LayerKind& kind) { return kind.count == 0; });
  return kinds;
}

std::optional<double> read_score_cap(const Config& config) {
  const Json* given = config.find("attn_logit_softcapping");
  if (given == nullptr) return std::nullopt;
  const double cap = as_number(*given, "model.attn_logit_softcapping");
  if (cap <= 0) refuse("model.attn_logit_softcapping is {}; give a positive number, or null", cap);
  return cap;
}

}  // namespace

Architecture read_architecture(const Json& keys) {
  const Config config(keys);
  if (config.flag("add_cross_attention"))
    refuse("model.add_cross_attention is true; only decoders without cross-attention are supported");
  Architecture model{.type = config.type(),
                     .layers = config.size("num_hidden_layers"),
                     .width = config.size("hidden_size"),
                     .q_heads = config.size("num_attention_heads", largest_head_count),
                     .vocab = config.size("vocab_size"),
                     .positions = config.optional_size("max_position_embeddings").value_or(2048),
                     .score_cap = read_score_cap(config),
                     .activation = read_activation(config),
                     .gated_mlp = !config.flag("plain_mlp"),
                     .layer_norm = config.flag("layer_norm"),
                     .post_norms = config.flag("post_norms"),
                     .qk_norm = config.flag("qk_norm"),
                     .sinks = config.flag("sinks"),
                     .learned_positions = config.flag("learned_positions"),
                     .tied_embedding = config.flag("tie_word_embeddings"),
                     .qkv_bias = config.flag("attention_bias") || config.flag("qkv_bias"),
                     .output_bias = config.flag("attention_bias"),
                     .mlp_bias = config.flag("mlp_bias")};
  model.mlp_width = model.gated_mlp ? config.size("intermediate_size")
                                    : config.optional_size("intermediate_size").value_or(4 * model.width);
  (config.has("kv_lora_rank") ? read_latent_heads : read_heads)(config, model);
  if (!model.learned_positions && model.head_dim % 2 != 0)
    refuse("the model's heads have {} elements; rotary positions need an even number", model.head_dim);
  model.kinds = read_kinds(config, model.layers);
  if (std::ranges::any_of(model.kinds, &LayerKind::has_experts)) model.experts = read_experts(config, model);
  return model;
}

}  // namespace tpusim::transformer
