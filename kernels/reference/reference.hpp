// Host references: the textbook formula of each library kernel, in float64.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "isa/settings.hpp"
#include "isa/values/tensor.hpp"

namespace tpusim::reference {

struct Expected {
  Shape shape;
  std::vector<double> values;  // row-major; NaN where the result is undefined and must not be compared
};
using Outputs = std::map<std::string, Expected, std::less<>>;

std::vector<std::string> names();

// `settings` holds the job's resolved shape and parameters; one that is absent takes its documented default.
// Refuses an unknown name, and inputs that are missing or have the wrong shape.
Outputs compute(std::string_view name, const Tensors& inputs, const Settings& settings);

}  // namespace tpusim::reference
