#include "studies/sweep/axes.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "driver/job/settings.hpp"
#include "support/error.hpp"

namespace tpusim::sweep {
namespace {

// Twelve figures leave out the rounding error of 0.1 + 0.2.
Json plain_number(double number) {
  const bool is_whole = number == std::floor(number);
  return driver::to_json(driver::as_setting(is_whole ? Json(number) : Json::parse(fmt::format("{:.12g}", number)), ""));
}

std::vector<Json> read_range(const Json& range, const std::string& what, int64_t max_points) {
  check_keys(range, {"from", "to", "step", "times"}, what);
  const bool multiplies = range.contains("times");
  if (!range.contains("from") || !range.contains("to") || (multiplies && range.contains("step"))) {
    refuse(R"({}: a range has "from", "to", and "step" or "times", as in {{"from": 128, "to": 2048, "times": 2}})",
           what);
  }
  const double from = as_number(range["from"], what + ".from");
  const double to = as_number(range["to"], what + ".to");
  const double stride =
      multiplies ? as_number(range["times"], what + ".times") : as_number(range.value("step", Json(1)), what + ".step");
  if (to < from) refuse("{} is empty: it goes from {} to {}; put the smaller first", what, from, to);
  if (multiplies && (from <= 0 || stride <= 1)) refuse(R"({}: give "from" above 0 and "times" above 1)", what);
  if (stride <= 0) refuse("{}.step is {}; give a positive number", what, stride);

  constexpr double rounding_slack = 1e-9;
  const double steps = multiplies ? (std::log(to) - std::log(from)) / std::log(stride) : (to - from) / stride;
  const double count = std::floor(steps + rounding_slack) + 1;
  check_point_count(count, max_points);
  std::vector<Json> values(static_cast<size_t>(count));
  for (size_t index = 0; index < values.size(); ++index) {
    const auto taken = static_cast<double>(index);
    values[index] = plain_number(multiplies ? from * std::pow(stride, taken) : from + taken * stride);
  }
  return values;
}

// Each once, with 512.0 and "512" as 512.
std::vector<Json> read_list(const Json& given, const std::string& what) {
  const bool has_commas = given.is_string() && given.get<std::string>().find(',') != std::string::npos;
  const Json list = has_commas ? split_list(given.get<std::string>()) : given;
  if (!list.is_array()) refuse("{} is {}; give a list of values, such as [256, 512], or a range", what, excerpt(list));
  if (list.empty()) refuse("{} is an empty list; give it a value, or remove the key", what);
  std::vector<Json> values;
  std::set<std::string> seen;
  for (Json value : list) {
    if (!value.is_structured()) {
      // Other text stays as it is, since it may name a file.
      if (const Json plain = driver::to_json(driver::as_setting(value, what)); plain.is_number() || plain.is_boolean())
        value = plain;
    }
    if (seen.insert(write_json(value)).second) values.push_back(std::move(value));
  }
  return values;
}

std::vector<std::string> split_keys(std::string listed) {
  std::ranges::replace(listed, ',', ' ');
  std::istringstream words(listed);
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace

std::vector<Axis> read_axes(const Json& sweep, int64_t max_points) {
  std::vector<Axis> axes;
  std::set<std::string> seen;
  for (const auto& [listed, values] : as_object(sweep, "sweep").items()) {
    const std::string what = "sweep." + listed;
    const std::vector<std::string> keys = split_keys(listed);
    if (keys.empty()) refuse("sweep has a key with no name");
    for (const std::string& key : keys) {
      if (!seen.insert(key).second) refuse("sweep names {} twice; keep one", key);
      if (key == "sweep" || key.starts_with("sweep.") || key == "tune")
        refuse("{} cannot be swept; remove it from \"sweep\"", key);
    }
    if (values.is_object() && !values.empty() && values.front().is_array()) {
      refuse("{0} is {1}; name each key in full, as \"{2}.{3}\"", what, excerpt(values), listed, values.begin().key());
    }
    axes.push_back({keys, values.is_object() ? read_range(values, what, max_points) : read_list(values, what)});
  }
  check_point_count(count_points(axes), max_points);
  return axes;
}

double count_points(const std::vector<Axis>& axes) {
  double count = 1;
  for (const Axis& axis : axes) count *= static_cast<double>(axis.values.size());
  return count;
}

void check_point_count(double count, int64_t max_points) {
  if (count <= static_cast<double>(max_points)) return;
  refuse("the sweep has {:.15g} points, and the limit is {}; sweep fewer values, or raise --max-points", count,
         max_points);
}

std::vector<Json> product_of(const std::vector<Axis>& axes, const Json& fixed) {
  std::vector<Json> combinations(1, fixed);
  for (const Axis& axis : axes) {
    std::vector<Json> longer;
    for (Json& combination : combinations) {
      for (const Json& value : axis.values) {
        for (const std::string& key : axis.keys) combination[key] = value;
        longer.push_back(combination);
      }
    }
    combinations = std::move(longer);
  }
  return combinations;
}

std::vector<std::string> keys_in_order(const Json& values) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : values.items()) keys.push_back(key);
  std::ranges::stable_sort(
      keys, {}, [](const std::string& key) { return key == "chip.base" ? 0 : std::ranges::count(key, '.'); });
  return keys;
}

}  // namespace tpusim::sweep
