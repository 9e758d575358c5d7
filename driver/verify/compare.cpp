#include "driver/verify/compare.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "isa/values/number_format.hpp"
#include "support/threads.hpp"

namespace tpusim::driver {
namespace {

using reference::square;

constexpr double infinity = std::numeric_limits<double>::infinity();

// Over the elements whose error is finite.
struct Sums {
  int64_t count = 0;
  double errors = 0;  // these four sum squares
  double expected = 0;
  double rounding = 0;
  double roundings = 0;

  void operator+=(const Sums& other) {
    count += other.count;
    errors += other.errors;
    expected += other.expected;
    rounding += other.rounding;
    roundings += other.roundings;
  }
  [[nodiscard]] double typical_roundings() const {
    return count == 0 ? 0 : std::sqrt(roundings / static_cast<double>(count));
  }
  [[nodiscard]] double bound_used() const { return count == 0 ? 0 : typical_roundings() / allowed_roundings(count); }
};

struct MeasuredRow {
  std::vector<double> got;
  std::vector<double> roundings;  // of each element's error; 0 where it is not compared
  Sums sums;
  Comparison comparison;
};

MeasuredRow measure_row(const Tensor& output, const reference::Expected& expected, const Bounds& bounds,
                        int64_t index) {
  const int64_t columns = planes_of(expected.shape).columns;
  MeasuredRow row{exact_values(output, index * columns, columns), std::vector<double>(columns)};
  double worst = 0;
  for (int64_t column = 0, flat = index * columns; column < columns; ++column, ++flat) {
    const double wanted = expected.values[flat];
    ++(std::isnan(wanted) ? row.comparison.skipped : row.comparison.compared);
    if (std::isnan(wanted) || (std::isinf(wanted) && row.got[column] == wanted)) continue;
    const double error = std::abs(row.got[column] - wanted);
    if (!std::isfinite(error)) {
      ++row.comparison.not_finite;
      row.roundings[column] = infinity;
      continue;
    }
    const double rounding =
        std::max({expected.noise.empty() ? 0.0 : expected.noise[flat], bounds.relative * std::abs(wanted),
                  bounds.absolute, bounds.truncates && wanted != std::floor(wanted) ? 1.0 : 0.0});
    row.roundings[column] = error == 0 ? 0 : error / rounding;
    row.sums += {1, square(error), square(wanted), square(rounding), square(row.roundings[column])};
    row.comparison.max_abs_error = std::max(row.comparison.max_abs_error, error);
    worst = std::max(worst, row.roundings[column]);
  }
  if (bounds.judges_roundings)
    row.comparison.bound_used = std::max(worst / allowed_roundings(1), row.sums.bound_used());
  row.comparison.passed = row.comparison.not_finite == 0 && row.comparison.bound_used <= 1;
  return row;
}

int64_t row_count(const Tensor& output) { return output.size() / planes_of(output.type.shape).columns; }

}  // namespace

double allowed_roundings(int64_t count) { return 1.5 + (4.5 / std::cbrt(static_cast<double>(count))); }

Judge::Judge(const Tensor& output, const reference::Expected& expected, const Bounds& bounds)
    : output_(output), expected_(expected), bounds_(bounds) {
  const int64_t length = stretch_length(planes_of(expected.shape).columns);
  std::vector<std::pair<Sums, Comparison>> stretches(cdiv(row_count(output), length));
  in_stretches(row_count(output), length, [&](int64_t first, int64_t count) {
    auto& [stretch_sums, comparison] = stretches[first / length];
    for (int64_t index = first; index < first + count; ++index) {
      const MeasuredRow row = measure_row(output, expected, bounds, index);
      stretch_sums += row.sums;
      include(comparison, row.comparison);
    }
  });
  Sums sums;
  for (const auto& [stretch_sums, comparison] : stretches) {
    sums += stretch_sums;
    include(comparison_, comparison);
  }
  has_local_errors_ = !comparison_.passed;
  typical_roundings_ = sums.typical_roundings();

  const double norm = sums.expected > 0 ? std::sqrt(sums.expected) : bounds.norm_if_zero;
  Comparison whole{.relative_l2_error = std::sqrt(sums.errors) / norm};
  if (bounds.judges_roundings) whole.bound_used = sums.bound_used();
  if (bounds.tolerance && sums.errors > 0)
    whole.bound_used = std::max(whole.bound_used, whole.relative_l2_error / *bounds.tolerance);
  whole.passed = whole.bound_used <= 1;
  include(comparison_, whole);
  tolerance_ =
      bounds.tolerance.value_or(allowed_roundings(std::max<int64_t>(sums.count, 1)) * std::sqrt(sums.rounding) / norm);
}

void Judge::for_each_wrong(const std::function<void(const WrongElement&)>& visit) const {
  for (int64_t index = 0; !comparison_.passed && index < row_count(output_); ++index) {
    const MeasuredRow row = measure_row(output_, expected_, bounds_, index);
    // Where the row or the whole fails, so do the elements that pull it up.
    double limit = allowed_roundings(row.sums.bound_used() > 1 ? row.sums.count : 1);
    if (!has_local_errors_ || !bounds_.judges_roundings) limit = std::min(typical_roundings_, 1.0);
    for (int64_t column = 0; column < std::ssize(row.got); ++column) {
      const bool is_wrong = row.roundings[column] >= limit;
      // A tolerance on the whole clears no element, so the worst of the others are of interest too.
      if (row.roundings[column] == 0 || (!is_wrong && bounds_.judges_roundings)) continue;
      const int64_t flat = (index * std::ssize(row.got)) + column;
      visit({flat, row.got[column], expected_.values[flat], row.roundings[column], is_wrong});
    }
  }
}

bool Judge::is_explained_by(const reference::Expected& other, int64_t row) const {
  const Comparison as_other = measure_row(output_, other, bounds_, row).comparison;
  const Comparison as_expected = measure_row(output_, expected_, bounds_, row).comparison;
  // Values with wide bounds would otherwise explain anything.
  return as_other.passed && as_other.compared > 0 && 2 * as_other.max_abs_error < as_expected.max_abs_error;
}

std::vector<double> exact_values(const Tensor& tensor, int64_t first, int64_t count) {
  if (!is_float(tensor.type.dtype)) {
    std::vector<int32_t> words(count);
    decode(tensor.type.dtype, &tensor.bytes[first * byte_size(tensor.type.dtype)], words.data(), count);
    std::vector<double> values(words.begin(), words.end());
    if (is_unsigned(tensor.type.dtype))
      std::ranges::transform(words, values.begin(), [](uint32_t word) { return word; });
    return values;
  }
  std::vector<float> floats(count);
  tensor.read(first, floats);
  return {floats.begin(), floats.end()};
}

}  // namespace tpusim::driver
