#include "compiler/lowering/job_values.hpp"

#include <cmath>
#include <cstdlib>

#include "compiler/syntax/sources.hpp"
#include "support/text.hpp"

namespace tpusim::compiler {
namespace {

// A number as an integer if it is whole, whether or not it was quoted. Anything else stays as it is.
Value plainest(Value value) {
  if (const auto* text = value.get<std::string>()) {
    char* end = nullptr;
    const double number = std::strtod(text->c_str(), &end);
    if (text->empty() || *end != '\0' || !std::isfinite(number)) return value;
    value = number;
  }
  constexpr double largest_exact = 9e15;
  const auto* number = value.get<double>();
  if (number != nullptr && *number == std::floor(*number) && std::abs(*number) < largest_exact) {
    return static_cast<int64_t>(*number);
  }
  return value;
}

[[noreturn]] void refuse_setting(const std::string& key, const Value& value, std::string_view wanted) {
  const std::string shown = value.is<std::string>() ? '"' + to_text(value) + '"' : lower_case(to_text(value));
  throw LocatedError(fmt::format("{} is {}; give {}", key, shown, wanted));
}

void append_integers(const Value& value, std::vector<int32_t>& integers) {
  if (!value.is<List, Count>()) {
    const int64_t integer = value.integer("each element");
    if (integer != static_cast<int32_t>(integer)) refuse("the element {} does not fit in 32 bits", integer);
    integers.push_back(static_cast<int32_t>(integer));
    return;
  }
  const List elements = value.list("");
  for (const Value& element : *elements) append_integers(element, integers);
}

}  // namespace

Value from_setting(const Setting& setting) {
  if (const auto* truth = std::get_if<bool>(&setting)) return *truth;
  if (const auto* integer = std::get_if<int64_t>(&setting)) return std::max(*integer, -INT64_MAX);
  if (const auto* number = std::get_if<double>(&setting)) return *number;
  if (const auto* text = std::get_if<std::string>(&setting)) return *text;
  return {};
}

Setting to_setting(const Value& value) {
  if (value.is<None>()) return {};
  if (value.is<bool>()) return *value.get<bool>();
  if (value.is<int64_t>()) return *value.get<int64_t>();
  if (value.is<double>()) return *value.get<double>();
  if (!value.is<std::string, DType>()) value.must_be("a declared value", "a number, a string, a type or None");
  return same(value, DType::i8) && value.is<DType>() ? "int8" : to_text(value);
}

Value read_as(const Setting& setting, const Value& example, const std::string& key) {
  Value given = from_setting(setting);
  const std::string word = lower_case(to_text(given));
  if (example.is<std::string>()) {
    if (!given.is<std::string>()) refuse_setting(key, given, "a string");
    return given;
  }
  if (example.is<DType>()) {
    if (const std::optional<DType> dtype = parse_dtype(word)) return *dtype;
    refuse_setting(key, given, "an element type, such as bf16, f32, int8, fp8_e4m3 or fp8_e5m2");
  }
  if (example.is<bool>()) {
    if (word == "true" || word == "1") return true;
    if (word != "false" && word != "0") refuse_setting(key, given, "true or false");
    return false;
  }
  const Value number = plainest(given);
  if (example.is<int64_t>() && !number.is<int64_t>()) refuse_setting(key, given, "a whole number");
  if (!number.is<int64_t, double>()) refuse_setting(key, given, "a number");
  return example.is<double>() ? Value(number.number("")) : number;
}

int64_t read_size(const Value& value, const std::string& key) {
  const Value number = plainest(value);
  if (!number.is<int64_t>() || number.integer("") < 1 || number.integer("") > max_dimension) {
    refuse_setting(key, value, fmt::format("a whole number from 1 to {}", max_dimension));
  }
  return number.integer("");
}

Fill to_fill(const Value& generator, const Type& type, const std::string& name) {
  if (const auto* fill = generator.get<Fill>()) return *fill;
  if (generator.is_number()) return {Fill::Kind::uniform, generator.number(""), generator.number("")};
  if (!generator.is<List, Count>())
    generator.must_be("an input's generator", "normal(...) or its kin, a number or a list");
  Fill fill{Fill::Kind::values};
  append_integers(generator, fill.values);
  const int64_t count = std::ssize(fill.values);
  const bool fills_rows = type.rank() > 1 && count * type.shape.back() == element_count(type.shape);
  if (count != element_count(type.shape) && !fills_rows) {
    refuse("{} is {}, but this list has {} elements", name, to_string(type), count);
  }
  return fill;
}

}  // namespace tpusim::compiler
