#include "studies/transformer/config/config.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/embedded.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::transformer {
namespace {

// Each family starts as a copy of the earlier one that it is `like`.
Json read_families() {
  const Json written = parse_json(find_embedded("configs/families.json").value(), "families.json");
  const Json blank{{"keys", Json::object()}, {"spellings", Json::object()}, {"fixed", Json::object()}};
  Json families;
  for (const auto& [type, own] : written.items()) {
    Json family = own.contains("like") ? families.at(own["like"].get<std::string>()) : blank;
    family.update(own, true);
    families[type] = std::move(family);
  }
  return families;
}

const Json& families() {
  static const Json all = read_families();
  return all;
}

std::string type_of(const Json& config) {
  const Json type = as_object(config, "model").value("model_type", Json());
  return type.is_null() ? "" : as_text(type, "model.model_type");
}

const Json& family_named(const std::string& type) {
  if (families().contains(type)) return families()[type];
  const std::string supported = "the supported ones are " + join(family_names());
  if (type.empty())
    refuse("model.model_type is missing; {}. Set it, or give the model's config.json from Hugging Face", supported);
  refuse("the architecture '{}' is not supported; {}. If its layers are like one of theirs, set model.model_type", type,
         supported);
}

}  // namespace

std::vector<std::string> family_names() {
  std::vector<std::string> names;
  for (const auto& family : families().items()) names.push_back(family.key());
  std::ranges::sort(names);
  return names;
}

Json text_model_of(const Json& config) {
  const Json inner = as_object(config, "model").value("text_config", Json());
  if (inner.is_null()) return config;
  Json lifted = config;
  lifted.erase("text_config");
  lifted.update(as_object(inner, "model.text_config"));
  if (families().contains(type_of(config))) lifted["model_type"] = config["model_type"];
  return lifted;
}

Config::Config(const Json& config) : config_(config), type_(type_of(config)), family_(family_named(type_)) {}

std::vector<std::string> Config::keys() const {
  std::vector<std::string> keys{"model_type"};
  for (const auto& key : family_["keys"].items()) std::ranges::copy(spellings(key.key()), std::back_inserter(keys));
  return keys;
}

std::vector<std::string> Config::spellings(const std::string& key) const {
  return family_["spellings"].value(key, std::vector{key});
}

std::string Config::spelling(const std::string& key) const {
  const std::vector<std::string> names = spellings(key);
  const auto stated = std::ranges::find_if(names, [&](const std::string& name) { return config_.contains(name); });
  return stated == names.end() ? names.front() : *stated;
}

bool Config::has(const std::string& key) const { return family_["keys"].contains(key); }

bool Config::is_defaulted(const std::string& key) const { return has(key) && !config_.contains(spelling(key)); }

const Json* Config::find(const std::string& key) const {
  if (!has(key)) return family_["fixed"].contains(key) ? &family_["fixed"][key] : nullptr;
  const Json& value = is_defaulted(key) ? family_["keys"][key] : config_[spelling(key)];
  return value.is_null() ? nullptr : &value;
}

std::optional<int64_t> Config::optional_size(const std::string& key, int64_t lowest, int64_t highest) const {
  const Json* value = find(key);
  if (value == nullptr) return std::nullopt;
  const int64_t size = as_integer(*value, what(key));
  if (size < lowest || size > highest)
    refuse("{} is {}; give a whole number from {} to {}", what(key), size, lowest, highest);
  return size;
}

int64_t Config::size(const std::string& key, int64_t highest) const {
  const std::optional<int64_t> size = optional_size(key, 1, highest);
  if (!size) refuse("{} is missing; copy it from the model's config.json", what(key));
  return *size;
}

bool Config::flag(const std::string& key) const {
  const Json* value = find(key);
  return value != nullptr && as_boolean(*value, what(key));
}

}  // namespace tpusim::transformer
