// What a reference gives for one output: its values, and how far rounding may move each of them.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/values/tensor.hpp"
#include "kernels/reference/matrix.hpp"

namespace tpusim::reference {

// Stands for a result that must not be compared.
constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

struct Expected {
  Shape shape;
  std::vector<double> values;  // row-major
  // The error of each element if every term in it were rounded once, as a root sum of squares. It may be empty where
  // no terms cancel, since rounding the result itself is always allowed.
  std::vector<float> noise;

  // Along the last axis; `index` counts through all the others.
  [[nodiscard]] std::span<double> row(int64_t index) {
    return std::span(values).subspan(index * shape.back(), shape.back());
  }
  // Call this before several threads add noise, each to elements of its own.
  void allocate_noise() { noise.resize(values.size()); }
  // Adds an independent rounding error to an element.
  void add_noise(int64_t element, double error);
  // Adds terms with independent errors to the elements from `first` on.
  void add(int64_t first, std::span<const double> terms, std::span<const double> variances);
  void add(int64_t first, const Rounded& terms) { add(first, terms.values.values(), terms.variances.values()); }
};
using Outputs = std::map<std::string, Expected, std::less<>>;

Expected filled(Shape shape, double value);
Expected widened(const Tensor& tensor);
// A braced list would copy the values.
Outputs single_output(Expected out);

}  // namespace tpusim::reference
