#include "studies/transformer/remat.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::transformer {
namespace {

constexpr std::array activation_names{"input", "qkv", "attention", "out", "mlp_in", "mlp_out"};
constexpr std::array home_keys{"keep", "offload"};

Json maxtext_policy(const std::string& name) {
  static const Json policies = Json::parse(R"({
    "full": {},
    "save_qkv_proj": {"keep": ["qkv"]},
    "save_dot_except_mlp": {"keep": ["qkv", "out"]},
    "save_dot_except_mlpwi": {"keep": ["qkv", "out", "mlp_out"]},
    "minimal": {"keep": ["qkv", "out", "mlp_in", "mlp_out"]},
    "minimal_with_context": {"keep": ["qkv", "attention", "out", "mlp_in", "mlp_out"]},
    "qkv_proj_offloaded": {"offload": ["qkv"]}})");
  if (policies.contains(name)) return policies[name];
  std::vector<std::string> names;
  for (const auto& policy : policies.items()) names.push_back(policy.key());
  refuse(R"(remat is '{}'; give true, false, {{"keep": [...], "offload": [...]}}, or one of {})", name, join(names));
}

std::vector<Activation> read_activations(const Json& value, const std::string& what) {
  const Json list = value.is_string() ? split_list(value.get<std::string>()) : value;
  if (!list.is_array() && !list.is_null()) refuse(R"({} is {}; give a list, such as ["qkv"])", what, excerpt(value));
  std::vector<Activation> activations;
  for (const Json& entry : list) {
    const std::string text = lower_case(as_text(entry, what));
    const auto* const found = std::ranges::find(activation_names, text);
    if (found == activation_names.end()) {
      refuse("{} names the activation '{}'; give any of {}", what, text,
             join(std::vector<std::string>(activation_names.begin(), activation_names.end())));
    }
    activations.push_back(static_cast<Activation>(found - activation_names.begin()));
  }
  return activations;
}

const char* name_of(Activation activation) { return activation_names.at(static_cast<size_t>(activation)); }

}  // namespace

Remat read_remat(const Json& value) {
  if (const std::optional<bool> recomputes = truth_value(value)) return {.recomputes = *recomputes};
  const Json lists =
      value.is_object() ? value : maxtext_policy(value.is_string() ? value.get<std::string>() : excerpt(value));
  check_keys(lists, {home_keys.begin(), home_keys.end()}, "remat");
  Remat remat{.saved = {}};
  for (const Home home : {Home::hbm, Home::host}) {
    const std::string key = home_keys.at(static_cast<size_t>(home));
    for (const Activation activation : read_activations(lists.value(key, Json()), "remat." + key)) {
      if (remat.saved.emplace(activation, home).first->second != home)
        refuse("remat both keeps and offloads '{}'; choose one", name_of(activation));
    }
  }
  remat.saved.emplace(Activation::input, Home::hbm);
  return remat;
}

Json to_json(const Remat& remat) {
  if (remat.saved == Remat().saved) return remat.recomputes;
  Json lists;
  for (const auto& [activation, home] : remat.saved) {
    if (activation != Activation::input || home == Home::host)
      lists[home_keys.at(static_cast<size_t>(home))].push_back(name_of(activation));
  }
  return lists;
}

std::string to_string(const Remat& remat) {
  const Json lists = to_json(remat);
  if (lists.is_boolean()) return "remat=" + lists.dump();
  std::vector<std::string> words;
  for (const auto& [key, names] : lists.items())
    words.push_back(fmt::format("remat.{}={}", key, join(names.get<std::vector<std::string>>(), ",")));
  return join(words, " ");
}

}  // namespace tpusim::transformer
