#include "driver/job/settings.hpp"

#include <nlohmann/json.hpp>

namespace tpusim::driver {

Setting as_setting(const Json& value, std::string_view what) {
  if (value.is_null() || value == "None") return {};
  if (const std::optional<bool> truth = truth_value(value)) return *truth;
  if (const std::optional<Json> number = numeric(value)) {
    if (const std::optional<int64_t> whole = whole_number(*number)) return *whole;
    return number->get<double>();
  }
  if (!value.is_string()) refuse("{} is {}; give one value. Lists belong under \"sweep\"", what, excerpt(value));
  const auto& text = value.get_ref<const std::string&>();
  // Python prints a data type with its module: "torch.bfloat16", "jnp.float32".
  const std::optional<DType> dtype = parse_dtype(text.substr(text.rfind('.') + 1));
  return dtype ? std::string(name(*dtype)) : text;
}

Json to_json(const Setting& setting) {
  return std::visit(
      []<typename Value>(const Value& value) -> Json {
        if constexpr (std::is_same_v<Value, std::monostate>) {
          return nullptr;
        } else {
          return value;
        }
      },
      setting);
}

Json to_json(const Settings& settings) {
  Json object = Json::object();
  for (const auto& [key, value] : settings) object[key] = to_json(value);
  return object;
}

std::string to_string(const Setting& setting) {
  const auto* text = std::get_if<std::string>(&setting);
  return text != nullptr ? *text : to_json(setting).dump();
}

}  // namespace tpusim::driver
