#include "driver/tensors/tensor_source.hpp"

#include <nlohmann/json.hpp>
#include <span>
#include <utility>

#include "driver/tensors/formats/integer_table.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tpusim::driver {
namespace {

TensorPath read_path(const std::string& text, const std::filesystem::path& folder) {
  for (const std::string_view archive : {".npz:", ".safetensors:", ".json:", ".csv:", ".tsv:", ".txt:"}) {
    const size_t at = lower_case(text).find(archive);
    if (at == std::string::npos || file_exists(folder / text)) continue;
    const size_t colon = at + archive.size() - 1;
    return {resolve_path(folder, text.substr(0, colon)), text.substr(colon + 1)};
  }
  return {resolve_path(folder, text), ""};
}

InlineTensor read_table(const Json& list, const std::string& what) {
  formats::IntegerTable table = formats::table_of_list(list, what);
  return {table.shape, Fill{.kind = Fill::Kind::values, .values = std::move(table.values)}};
}

InlineTensor uniform(double low, double high, const std::string& what) {
  if (low > high) refuse("{}: its min ({}) exceeds its max ({}); swap them", what, low, high);
  return {.fill = Fill{.kind = Fill::Kind::uniform, .low = low, .high = high}};
}

Json nested(std::span<const int32_t> values, std::span<const int64_t> shape) {
  if (shape.empty()) return values.front();
  const size_t row = values.size() / shape.front();
  Json list = Json::array();
  for (size_t at = 0; at < values.size(); at += row) list.push_back(nested(values.subspan(at, row), shape.subspan(1)));
  return list;
}

Json number(double value) {
  const std::optional<int64_t> whole = whole_number(value);
  return whole ? Json(*whole) : Json(value);
}

}  // namespace

TensorSource read_tensor_source(const Json& value, const std::filesystem::path& folder, const std::string& what) {
  if (value.is_array()) return read_table(value, what);
  if (value.is_object() && !value.empty()) {
    check_keys(value, {"min", "max"}, what);
    if (value.size() != 2) refuse(R"({} is {}; give both "min" and "max")", what, excerpt(value));
    return uniform(as_number(value["min"], what + ".min"), as_number(value["max"], what + ".max"), what);
  }
  if (value.is_object() || value == true) return InlineTensor{};
  if (value.is_string() && value != "None" && !numeric(value) && !truth_value(value)) {
    return read_path(value.get<std::string>(), folder);
  }
  const double constant = as_number(value, what);
  return uniform(constant, constant, what);
}

Json to_json(const TensorSource& source) {
  if (const auto* path = std::get_if<TensorPath>(&source)) {
    return path->file.string() + (path->array.empty() ? "" : ":" + path->array);
  }
  const auto* given = std::get_if<InlineTensor>(&source);
  if (given == nullptr) return nullptr;
  if (!given->fill) return true;
  const Fill& fill = *given->fill;
  if (fill.kind == Fill::Kind::values)
    return nested(fill.values, given->shape.value_or(Shape{std::ssize(fill.values)}));
  return fill.low == fill.high ? number(fill.low) : Json{{"min", number(fill.low)}, {"max", number(fill.high)}};
}

}  // namespace tpusim::driver
