#include "kernels/reference/arguments.hpp"

#include <algorithm>
#include <cmath>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tpusim::reference {

Inputs::Inputs(const Tensors& tensors) {
  for (const auto& [name, tensor] : tensors) by_name[name] = &tensor;
}

Arguments::Arguments(std::string_view reference, Inputs inputs, Settings settings, const Options& options)
    : reference_(reference), inputs_(std::move(inputs)), settings_(std::move(settings)), options_(&options) {
  if (options.mistake == nullptr) return;
  Setting& changed = settings_[std::string(options.mistake->key)];
  std::visit(
      [&]<typename Value>(const Value& value) {
        changed = std::conditional_t<std::is_same_v<Value, std::string_view>, std::string, Value>(value);
      },
      options.mistake->value);
}

const Tensor& Arguments::tensor(std::string_view name, const Shape& shape) const {
  const Tensor* found = optional_tensor(name, shape);
  if (found == nullptr) {
    refuse("the reference {} needs an input named {}; rename the kernel's, or verify with `expected` files", reference_,
           name);
  }
  return *found;
}

const Tensor* Arguments::optional_tensor(std::string_view name, const Shape& shape) const {
  const auto found = inputs_.by_name.find(name);
  if (found == inputs_.by_name.end() || (options_->mistake != nullptr && options_->mistake->key == name))
    return nullptr;
  const Shape& actual = found->second->type.shape;
  if (!std::ranges::equal(shape, actual,
                          [](int64_t wanted, int64_t size) { return wanted == any || wanted == size; })) {
    std::vector<std::string> sizes;
    sizes.reserve(shape.size());
    for (const int64_t size : shape) sizes.push_back(size == any ? "any" : std::to_string(size));
    refuse("the reference {} needs {} of shape [{}], not {}", reference_, name, join(sizes), to_string(actual));
  }
  return found->second;
}

const Setting* Arguments::setting(std::string_view name) const {
  const auto found = settings_.find(name);
  return found == settings_.end() || std::holds_alternative<std::monostate>(found->second) ? nullptr : &found->second;
}

std::optional<double> Arguments::number(std::string_view name) const {
  const Setting* value = setting(name);
  if (value == nullptr) return std::nullopt;
  if (const auto* integer = std::get_if<int64_t>(value)) return static_cast<double>(*integer);
  require(std::holds_alternative<double>(*value), fmt::format("{} to be a number", name));
  return std::get<double>(*value);
}

std::optional<int64_t> Arguments::whole_number(std::string_view name, int64_t lowest) const {
  const std::optional<double> value = number(name);
  if (!value) return std::nullopt;
  require(*value == std::floor(*value) && *value >= static_cast<double>(lowest) && *value <= max_dimension,
          fmt::format("{} to be a whole number from {} to {}, not {}", name, lowest, max_dimension, *value));
  return static_cast<int64_t>(*value);
}

bool Arguments::flag(std::string_view name, bool if_absent) const {
  const Setting* value = setting(name);
  if (value == nullptr) return if_absent;
  require(std::holds_alternative<bool>(*value), fmt::format("{} to be true or false", name));
  return std::get<bool>(*value);
}

std::string Arguments::choice(std::string_view name, const std::vector<std::string>& choices) const {
  const Setting* value = setting(name);
  if (value == nullptr) return choices.front();
  const auto* text = std::get_if<std::string>(value);
  if (text == nullptr || std::ranges::find(choices, *text) == choices.end()) {
    refuse("the reference {} needs {} to be one of {}", reference_, name, join(choices));
  }
  return *text;
}

double Arguments::roundoff_in(std::string_view output) const {
  const auto found = options_->formats.outputs.find(output);
  if (found == options_->formats.outputs.end()) return f32_roundoff;
  // A kernel stores its result in a narrower type than bf16, but does not compute in one.
  return std::clamp(roundoff(found->second), f32_roundoff, roundoff(DType::bf16));
}

double Arguments::product_roundoff(DType operand) const {
  const DType rounded = options_->formats.products;
  const int digits = is_float(operand) ? info(operand).mantissa_bits : bit_size(operand) - 1;
  return digits > info(rounded).mantissa_bits ? roundoff(rounded) : 0;
}

bool Arguments::is_integer_output(std::string_view output) const {
  const auto found = options_->formats.outputs.find(output);
  return found != options_->formats.outputs.end() && !is_float(found->second);
}

bool Arguments::needs_rows(int64_t first, int64_t count) const {
  const auto is_among_them = [&](int64_t row) { return row >= first && row < first + count; };
  return options_->only_rows.empty() || std::ranges::any_of(options_->only_rows, is_among_them);
}

void Arguments::report_progress(double done, double total) const {
  if (options_->progress) options_->progress(done / total);
}

void Arguments::require(bool condition, std::string_view need) const {
  if (!condition) refuse("the reference {} needs {}", reference_, need);
}

int64_t Arguments::entry(std::string_view name, const std::vector<int32_t>& table, int64_t index, int64_t lowest,
                         int64_t highest) const {
  const int64_t value = table[index];
  if (value >= lowest && value <= highest) return value;
  const Shape& shape = inputs_.by_name.find(name)->second->type.shape;
  const Shape position = shape.size() == 1 ? Shape{index} : Shape{index / shape.back(), index % shape.back()};
  refuse("{}[{}] is {}; it must be from {} to {}", name, join(position), value, lowest, highest);
}

}  // namespace tpusim::reference
