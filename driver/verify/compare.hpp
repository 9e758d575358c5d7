// Judges one output against the values that are expected of it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "driver/verify/verification.hpp"
#include "isa/values/tensor.hpp"
#include "kernels/reference/expected.hpp"

namespace tpusim::driver {

// An element's error is measured in roundings. One rounding is the largest of its noise, `relative` times its expected
// value, and `absolute`.
struct Bounds {
  double relative = 0;
  double absolute = 0;
  bool truncates = false;           // the output holds integers, so a result that is none may be off by 1
  bool judges_roundings = true;     // of each element, each row, and the whole
  std::optional<double> tolerance;  // on the relative L2 error of the whole
  double norm_if_zero = 1;          // what that error is relative to if every expected value is 0
};

// How many roundings the root mean square of `count` errors may be: 6 for one element, and 1.5 for very many.
double allowed_roundings(int64_t count);

struct WrongElement {
  int64_t flat = 0;
  double got = 0;
  double expected = 0;
  double roundings = 0;
  bool is_counted = true;  // false if it is only a candidate for the list of the worst
};

// The output and the expected values have the same shape, and must outlive it.
class Judge {
 public:
  Judge(const Tensor& output, const reference::Expected& expected, const Bounds& bounds);

  [[nodiscard]] const Comparison& comparison() const { return comparison_; }
  // The relative L2 error that the bounds amount to.
  [[nodiscard]] double tolerance() const { return tolerance_; }
  // Whether some element or row is wrong by itself, and not only the output as a whole.
  [[nodiscard]] bool has_local_errors() const { return has_local_errors_; }
  // In order, if the output failed.
  void for_each_wrong(const std::function<void(const WrongElement&)>& visit) const;
  // Whether one row, along the last axis, is within the bounds of other values, and much nearer to them.
  [[nodiscard]] bool is_explained_by(const reference::Expected& other, int64_t row) const;

 private:
  const Tensor& output_;
  const reference::Expected& expected_;
  Bounds bounds_;
  Comparison comparison_;
  double tolerance_ = 0;
  double typical_roundings_ = 0;
  bool has_local_errors_ = false;
};

// `count` elements from the flat index `first` on. A double holds every element type exactly.
std::vector<double> exact_values(const Tensor& tensor, int64_t first, int64_t count);

}  // namespace tpusim::driver
