#include "driver/verify/patterns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <sstream>

#include "isa/values/position.hpp"
#include "support/text.hpp"

namespace tpusim::driver {
namespace {

// Rows take turns in what they probe, so along a long axis a bug shows only in some of each this many.
constexpr int64_t probe_period = 16;
constexpr int64_t long_axis = 8 * probe_period;

Shape indices_of(const std::vector<bool>& is_hit) {
  Shape indices;
  for (int64_t index = 0; index < std::ssize(is_hit); ++index) {
    if (is_hit[index]) indices.push_back(index);
  }
  return indices;
}

// Joins the indices that are at most `gap` apart.
std::vector<IndexRange> stretches(const Shape& indices, int64_t gap) {
  std::vector<IndexRange> ranges;
  for (const int64_t index : indices) {
    if (ranges.empty() || index - ranges.back()[1] > gap) ranges.push_back({index, index});
    ranges.back()[1] = index;
  }
  return ranges;
}

std::vector<IndexRange> few_stretches(const Shape& indices, int64_t length, size_t most) {
  for (int64_t gap = length >= long_axis ? probe_period : 1;; gap *= 2) {
    if (std::vector<IndexRange> ranges = stretches(indices, gap); ranges.size() <= most) return ranges;
  }
}

// "" if they lie all along the axis.
std::string axis_text(const std::string& name, const std::vector<bool>& is_hit) {
  const Shape indices = indices_of(is_hit);
  const int64_t length = std::ssize(is_hit);
  if (std::ssize(indices) == length) return "";
  if (indices.size() <= 3) return fmt::format("{}{} {}", name, indices.size() == 1 ? "" : "s", join(indices));

  int64_t step = 0;
  for (const int64_t index : indices) step = std::gcd(step, index - indices.front());
  // The probes repeat after an odd number of rows, and blocks after an even one.
  if (step % 2 == 0) return fmt::format("{}s {}, {} and so on, {} apart", name, indices[0], indices[0] + step, step);

  std::vector<std::string> parts;
  for (auto [first, last] : few_stretches(indices, length, 3)) {
    if (10 * (last - first + 1) >= 9 * length) return "";
    if (last - first >= long_axis / 2) {
      first -= first % probe_period;
      last = std::min(round_up(last + 1, probe_period), length) - 1;
    }
    if (first == last) {
      parts.push_back(std::to_string(first));
    } else {
      parts.push_back(last == length - 1 ? fmt::format("{} and up", first) : fmt::format("{} to {}", first, last));
    }
  }
  return fmt::format("{}s {}", name, join(parts));
}

std::vector<std::string> axis_names(std::string_view axes, size_t rank) {
  std::istringstream words{std::string(axes)};
  std::vector<std::string> names(std::istream_iterator<std::string>(words), {});
  if (names.size() == rank) return names;
  if (rank == 1) return {"element"};
  names.clear();
  for (size_t axis = 0; axis + 2 < rank; ++axis) names.push_back(fmt::format("axis {}'s plane", axis));
  names.insert(names.end(), {"row", "column"});
  return names;
}

}  // namespace

WrongElements::WrongElements(Shape shape) : shape_(std::move(shape)) {
  for (const int64_t length : shape_) is_hit_.emplace_back(length);
}

void WrongElements::add(const WrongElement& element) {
  worst_.insert(std::ranges::upper_bound(worst_, element.roundings, std::greater(), &WrongElement::roundings), element);
  if (worst_.size() > most_worst) worst_.pop_back();
  if (!element.is_counted) return;

  const int64_t columns = planes_of(shape_).columns;
  if (rows_.empty() || rows_.back() != element.flat / columns) {
    rows_.push_back(element.flat / columns);
    const Shape index = unravel(element.flat, shape_);
    for (size_t axis = 0; axis < shape_.size(); ++axis) is_hit_[axis][index[axis]] = true;
  }
  if (!shape_.empty()) is_hit_.back()[element.flat % columns] = true;

  ++count_;
  zeros_ += element.got == 0 ? 1 : 0;
  not_finite_ += std::isfinite(element.got) ? 0 : 1;
  ratios_ += element.got / element.expected;
  ratio_squares_ += reference::square(element.got / element.expected);
}

std::vector<int64_t> WrongElements::sample_rows() const {
  constexpr size_t samples = 4;
  std::vector<int64_t> rows{worst_.front().flat / planes_of(shape_).columns};
  for (size_t i = 0; i < samples; ++i) rows.push_back(rows_[i * (rows_.size() - 1) / (samples - 1)]);
  return rows;
}

std::vector<std::vector<IndexRange>> WrongElements::ranges() const {
  constexpr size_t most_ranges = 64;
  std::vector<std::vector<IndexRange>> by_axis;
  for (const std::vector<bool>& is_hit : is_hit_)
    by_axis.push_back(few_stretches(indices_of(is_hit), std::ssize(is_hit), most_ranges));
  return by_axis;
}

std::string WrongElements::place_text(std::string_view axes) const {
  const std::vector<std::string> names = axis_names(axes, shape_.size());
  std::vector<std::string> parts;
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    if (std::string part = axis_text(names[axis], is_hit_[axis]); !part.empty()) parts.push_back(std::move(part));
  }
  return parts.empty() ? "throughout" : "in " + join(parts);
}

std::string WrongElements::values_text() const {
  if (count_ < 2) return "";
  if (zeros_ == count_) return "all of them are 0";
  if (not_finite_ == count_) return "all of them are NaN or infinite";
  const double factor = ratios_ / static_cast<double>(count_);
  const double spread = std::sqrt(std::max((ratio_squares_ / static_cast<double>(count_)) - (factor * factor), 0.0));
  if (std::abs(factor - 1) < 0.005) return "";  // it would read as 1
  if (!(spread < std::min(std::abs(factor - 1), std::abs(factor)) / 8)) return "";
  return fmt::format("they are about {:.3g} times what is expected", factor);
}

}  // namespace tpusim::driver
