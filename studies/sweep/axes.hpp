// The `sweep` key of a job or model file: the keys to vary, and their values.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "support/json.hpp"

namespace tpusim::sweep {

struct Axis {
  std::vector<std::string> keys;  // several take each value together
  std::vector<Json> values;
};

// Refuses an empty list, a range that leads nowhere, a key given twice, and a product above `max_points`.
std::vector<Axis> read_axes(const Json& sweep, int64_t max_points);

// A double, since it may be beyond any integer.
double count_points(const std::vector<Axis>& axes);
void check_point_count(double count, int64_t max_points);

// `fixed` with every combination of the axes' values added. The last axis varies fastest.
std::vector<Json> product_of(const std::vector<Axis>& axes, const Json& fixed = Json::object());

// A point's keys in the order to set them: whole ones first, so that they cannot undo a dotted one.
std::vector<std::string> keys_in_order(const Json& values);

}  // namespace tpusim::sweep
