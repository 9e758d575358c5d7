// The keys of a Hugging Face config.json, as its family means them. configs/families.json describes the families, and
// docs/models.md its format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/json.hpp"

namespace tpusim::transformer {

std::vector<std::string> family_names();

// A model with several towers keeps its language model's keys in `text_config`. This lifts them to the top.
Json text_model_of(const Json& config);

// Each `key` is a name in families.json. Its value is the config's, or else the family's default. A key that the family
// does not have is never read from the config, and a null counts as no value.
class Config {
 public:
  static constexpr int64_t largest_size = int64_t{1} << 24;

  // Refuses a family that it does not know. The config must outlive this.
  explicit Config(const Json& config);

  [[nodiscard]] const std::string& type() const { return type_; }
  // Every key of a config.json that the family reads.
  [[nodiscard]] std::vector<std::string> keys() const;
  // The key's name in this config.json.
  [[nodiscard]] std::string spelling(const std::string& key) const;
  [[nodiscard]] bool has(const std::string& key) const;
  [[nodiscard]] bool is_defaulted(const std::string& key) const;

  [[nodiscard]] const Json* find(const std::string& key) const;
  [[nodiscard]] std::optional<int64_t> optional_size(const std::string& key, int64_t lowest = 1,
                                                     int64_t highest = largest_size) const;
  [[nodiscard]] int64_t size(const std::string& key, int64_t highest = largest_size) const;
  [[nodiscard]] bool flag(const std::string& key) const;
  // "model.n_embd"
  [[nodiscard]] std::string what(const std::string& key) const { return "model." + spelling(key); }

 private:
  [[nodiscard]] std::vector<std::string> spellings(const std::string& key) const;

  const Json& config_;
  std::string type_;
  const Json& family_;
};

}  // namespace tpusim::transformer
