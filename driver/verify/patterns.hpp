// What the wrong elements of an output have in common.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/verify/compare.hpp"

namespace tpusim::driver {

class WrongElements {
 public:
  static constexpr size_t most_worst = 5;

  explicit WrongElements(Shape shape);

  // In order of their place.
  void add(const WrongElement& element);

  [[nodiscard]] int64_t count() const { return count_; }
  // Those whose errors are the most roundings, the worst first.
  [[nodiscard]] const std::vector<WrongElement>& worst() const { return worst_; }
  // A few of the rows that hold them, from the first to the last.
  [[nodiscard]] std::vector<int64_t> sample_rows() const;
  // For each axis, stretches that hold them all.
  [[nodiscard]] std::vector<std::vector<IndexRange>> ranges() const;
  // "in sequence 1, rows 4096 and up", or "throughout". `axes` names the axes, with spaces between.
  [[nodiscard]] std::string place_text(std::string_view axes) const;
  // "all of them are 0", or "" if their values have nothing in common.
  [[nodiscard]] std::string values_text() const;

 private:
  Shape shape_;
  std::vector<std::vector<bool>> is_hit_;  // by axis and index
  std::vector<int64_t> rows_;
  std::vector<WrongElement> worst_;
  int64_t count_ = 0;
  int64_t zeros_ = 0;
  int64_t not_finite_ = 0;
  // Of got / expected, to find a common factor.
  double ratios_ = 0;
  double ratio_squares_ = 0;
};

}  // namespace tpusim::driver
