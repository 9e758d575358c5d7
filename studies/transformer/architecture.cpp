#include "studies/transformer/architecture.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "support/error.hpp"

namespace tpusim::transformer {
namespace {

constexpr int64_t largest_size = int64_t{1} << 24;
constexpr int64_t largest_head_count = 4096;

// Reads a config's keys, and remembers which ones were asked for. A null counts as absent.
class Config {
 public:
  explicit Config(const Json& config) : config_(as_object(config, "model")) {}

  [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }
  [[nodiscard]] bool is_null(const std::string& key) const { return config_.contains(key) && config_[key].is_null(); }

  std::optional<int64_t> optional_size(const std::string& key, int64_t lowest = 1, int64_t highest = largest_size) {
    const Json* value = find(key);
    if (value == nullptr) return std::nullopt;
    const int64_t size = as_integer(*value, "model." + key);
    if (size < lowest || size > highest)
      refuse("model.{} is {}; give a whole number from {} to {}", key, size, lowest, highest);
    return size;
  }

  int64_t size(const std::string& key, int64_t highest = largest_size) {
    const std::optional<int64_t> size = optional_size(key, 1, highest);
    if (!size) refuse("model.{} is missing; copy it from the model's config.json", key);
    return *size;
  }

  bool flag(const std::string& key, bool usual) {
    const Json* value = find(key);
    return value == nullptr ? usual : as_boolean(*value, "model." + key);
  }

  std::string text(const std::string& key, const std::string& usual) {
    const Json* value = find(key);
    return value == nullptr ? usual : as_text(*value, "model." + key);
  }

 private:
  const Json* find(const std::string& key) {
    keys_.push_back(key);
    return config_.contains(key) && !is_null(key) ? &config_[key] : nullptr;
  }

  const Json& config_;
  std::vector<std::string> keys_;
};

std::string read_activation(Config& config, const std::string& key, const std::string& usual) {
  static const std::map<std::string, std::string> activations{
      {"gelu", "gelu"}, {"gelu_fast", "gelu"}, {"gelu_new", "gelu"}, {"gelu_pytorch_tanh", "gelu"},
      {"relu", "relu"}, {"silu", "silu"},      {"swish", "silu"}};
  const std::string name = config.text(key, usual);
  if (!activations.contains(name)) refuse("model.{} is '{}', which has no kernel; give gelu, relu or silu", key, name);
  return activations.at(name);
}

int64_t even_head_dim(const Architecture& model) {
  if (model.width % model.q_heads != 0)
    refuse("the model's {} heads do not divide its width of {}; change either", model.q_heads, model.width);
  return model.width / model.q_heads;
}

Architecture read_gpt2(Config& config) {
  if (config.flag("add_cross_attention", false))
    refuse("model.add_cross_attention is true; only decoders without cross-attention are supported");
  Architecture model{.layers = config.size("n_layer"),
                     .width = config.size("n_embd"),
                     .q_heads = config.size("n_head", largest_head_count),
                     .vocab = config.size("vocab_size"),
                     .positions = config.optional_size("n_positions").value_or(1024),
                     .activation = read_activation(config, "activation_function", "gelu_new"),
                     .layer_norm = true,
                     .learned_positions = true,
                     .tied_embedding = config.flag("tie_word_embeddings", true),
                     .qkv_bias = true,
                     .output_bias = true,
                     .mlp_bias = true};
  model.kv_heads = model.q_heads;
  model.head_dim = even_head_dim(model);
  model.mlp_width = config.optional_size("n_inner").value_or(4 * model.width);
  return model;
}

Architecture read_llama(Config& config) {
  Architecture model{.layers = config.size("num_hidden_layers"),
                     .width = config.size("hidden_size"),
                     .q_heads = config.size("num_attention_heads", largest_head_count),
                     .mlp_width = config.size("intermediate_size"),
                     .vocab = config.size("vocab_size"),
                     .positions = config.optional_size("max_position_embeddings").value_or(2048),
                     .activation = read_activation(config, "hidden_act", "silu"),
                     .gated_mlp = true,
                     .tied_embedding = config.flag("tie_word_embeddings", false),
                     .qkv_bias = config.flag("attention_bias", false),
                     .mlp_bias = config.flag("mlp_bias", false)};
  model.output_bias = model.qkv_bias;
  model.kv_heads = config.optional_size("num_key_value_heads").value_or(model.q_heads);
  if (model.q_heads % model.kv_heads != 0) {
    refuse("model.num_attention_heads ({}) must be a multiple of num_key_value_heads ({})", model.q_heads,
           model.kv_heads);
  }
  const std::optional<int64_t> head_dim = config.optional_size("head_dim", 1, largest_head_count);
  model.head_dim = head_dim ? *head_dim : even_head_dim(model);
  if (model.head_dim % 2 != 0)
    refuse("the model's heads have {} elements; rotary positions need an even number", model.head_dim);
  return model;
}

std::optional<int64_t> read_window(Config& config) {
  const int64_t window = config.optional_size("sliding_window").value_or(4096);
  return config.is_null("sliding_window") ? std::nullopt : std::optional(window);
}

Architecture read_mistral(Config& config) {
  Architecture model = read_llama(config);
  model.sliding_window = read_window(config);
  return model;
}

Architecture read_qwen2(Config& config) {
  Architecture model = read_llama(config);
  model.qkv_bias = true;
  model.output_bias = false;
  const std::optional<int64_t> window = read_window(config);
  const int64_t full_layers = config.optional_size("max_window_layers", 0).value_or(28);
  if (!config.flag("use_sliding_window", false) || !window || full_layers >= model.layers) return model;
  if (full_layers > 0) {
    refuse("model.max_window_layers is {}, so the layers differ, which is not supported; set it to 0 or {}",
           full_layers, model.layers);
  }
  model.sliding_window = window;
  return model;
}

Architecture read(Config& config) {
  static const std::map<std::string, Architecture (*)(Config&)> families{
      {"gpt2", read_gpt2}, {"llama", read_llama}, {"mistral", read_mistral}, {"qwen2", read_qwen2}};
  constexpr const char* supported = "the supported ones are gpt2, llama, mistral and qwen2";
  const std::string type = config.text("model_type", "");
  if (type.empty()) refuse("model.model_type is missing; {}", supported);
  if (!families.contains(type)) refuse("the architecture '{}' is not supported; {}", type, supported);
  Architecture model = families.at(type)(config);
  model.type = type;
  return model;
}

}  // namespace

Architecture read_architecture(const Json& config) {
  Config reader(config);
  return read(reader);
}

std::vector<std::string> architecture_keys(const Json& config) {
  Config reader(config);
  read(reader);
  return reader.keys();
}

}  // namespace tpusim::transformer
